/* Simulates a scenario on one kernel and one CPU, so that costs change the schedule. */
#pragma once

#include "sim/base/parallel.h"
#include "sim/core/histogram.h"
#include "sim/core/series.h"
#include "sim/machine/profile.h"
#include "sim/sched/scenario/scenario.h"

struct wakeup {
	uint64_t time_ns;
	uint32_t cpu;
	const struct task *current; /* on that CPU */
	bool by_timer;		    /* and not by that task */
	const struct task *woken;
	uint32_t priority; /* 0 for the fair class */
};

struct simulation_request {
	const struct scenario *scenario;
	const struct profile *profile; /* NULL leaves everything unpriced; else it has no cycles */
	const struct profile *traced_profile; /* prices what comes off a trace's bursts; or NULL */
	struct kernel kernel;
	bool with_floor; /* flush before each forbidden run, on top of what the kernel does */
	double ghz;	 /* above 0 if the scenario counts cycles */
	enum threat threat;
	bool seccomp_opts_in;
	bool with_series;
	uint32_t seed;
	engine_observer observer; /* optional; it sees every step that the machine takes */
	void (*on_wakeup)(void *observer_data, const struct wakeup *wakeup); /* optional */
	void *observer_data;
	gauge *done; /* optional */
};

/* Of all copies of a part together. */
struct part_result {
	uint64_t tasks;
	uint64_t operations; /* passes through the loop */
	uint64_t deadlines;
	uint64_t missed;
	uint64_t barriers; /* issued while one of them was on the CPU */
	picoseconds lost;
	picoseconds lifetime; /* from the first one's start, until none had more to do */
	struct histogram
		wakeups;   /* from being woken until the switch to it, or the run, has ended */
	bool left_waiting; /* for tasks that had ended */
};

struct simulation_result {
	struct counts counts;
	picoseconds elapsed;
	uint64_t busy_ns; /* outside idle, or lost to a mitigation there */
	uint64_t switches;
	uint64_t kernel_entries;
	uint64_t vm_exits;
	bool has_roles;
	bool broke_affinity;
	picoseconds lost[COST_KINDS];
	uint64_t unpriced[COST_KINDS]; /* actions; from TIMED_COSTS on, picoseconds of work */
	picoseconds tolls;	       /* that were to come off a trace's bursts */
	picoseconds tolls_not_found;   /* since the bursts were shorter than that */
	struct part_result *parts;
	uint32_t part_count;
	struct series *series; /* its first row is that of `counts` */
};

/* Whether the traced scheduler's choices are followed. They cannot be on another set of CPUs. */
static inline bool simulation_follows_trace(const struct simulation_request *request)
{
	const struct scenario *scenario = request->scenario;

	return scenario->workload && !scenario->has_own_scheduler &&
	       (scenario->threads == 1 || request->kernel.config.smt_active);
}

/* Whatever it returns, the result must be cleared. */
bool simulate(const struct simulation_request *request, struct simulation_result *result,
	      GError **error);
void simulation_result_clear(struct simulation_result *result);

picoseconds simulation_lost(const struct simulation_result *result);

/* Those with no figure, ibrs_off's later interrupts among them. A warm-up is not an action. */
uint64_t simulation_unpriced_actions(const struct simulation_result *result);
