/* A scenario: a machine, and tasks with a script each. docs/scenarios.md has the syntax. */
#pragma once

#include "sim/base/builtin.h"
#include "sim/base/error.h"
#include "sim/core/domains.h"
#include "sim/core/roles.h"
#include "sim/machine/microarchitecture.h"

/* Simulated time. A nanosecond would be too coarse for a cost of a few cycles. */
typedef uint64_t picoseconds;

#define PS_PER_NS UINT64_C(1000)
#define PS_PER_US (1000 * PS_PER_NS)
#define PS_PER_MS (1000 * PS_PER_US)
#define PS_PER_S (1000 * PS_PER_MS)

/* No single time is longer, so that sums and slowed-down work cannot overflow. */
#define LONGEST_TIME (10000 * PS_PER_S)

enum {
	MAX_TASKS = 1000000,
	MAX_PRIORITY = 99,
	/* These keep a scenario's memory within bounds, whatever its file holds. */
	MAX_PARTS = 100000,
	MAX_ACTIONS = 1000000,
	MAX_PARTS_TIMES_CPUS = 25000000,
};

/* A time, or a range to draw one from. In cycles, it is the time that they take at 1 GHz. */
struct duration {
	picoseconds low;
	picoseconds high;
	bool in_cycles;
};

/* Where a CPU is, or where some work is done. */
enum mode {
	MODE_KERNEL,
	MODE_USER,
	MODE_GUEST,
};

enum verb {
	VERB_COMPUTE,
	VERB_GUEST,
	VERB_END_OF_LOOP,
	VERB_NEXT_DEED, /* the only action of a traced thread; see sim/sched/traced/workload.h */
	FIRST_SYSCALL,
	VERB_SYSCALL = FIRST_SYSCALL,
	VERB_SLEEP,
	VERB_AWAIT_PERIOD,
	VERB_YIELD,
	VERB_SEND,
	VERB_REPLY,
	VERB_RECEIVE,
	VERB_FORK,
	VERB_THREAD,
	VERB_WAIT,
	VERB_EXEC,
	VERB_EXIT,
	VERB_PRCTL,
	VERB_SECCOMP,
	VERB_EBPF,
	VERB_UNLOAD,
	VERB_OFFLINE,
	VERB_ONLINE,
	VERB_COUNT,
};

struct action {
	enum verb verb;
	uint32_t target;  /* the index of a part, or a CPU */
	uint32_t which;	  /* of a prctl */
	uint32_t value;	  /* of a prctl; seccomp's flags; or a send's distance between copies */
	uint32_t size;	  /* of a JIT image */
	uint32_t repeats; /* after the first time */
	struct duration time;
	const char *target_name;
	const char *where;
};

/* One part sends to another, replies to it, or starts it. */
struct link {
	uint32_t from;
	uint32_t to;
	const struct action *action; /* that does so; of several replies, the last */
	bool spawns;
};

/* A [task] section: what one or more tasks do. Or a process of a trace. */
struct part {
	struct name name;
	int32_t pid; /* in the trace, or 0 */
	const char *where;
	uint32_t count; /* of copies that exist at the start */
	enum role role;
	ibpb_domain domain; /* that its process joins */
	bool kernel;
	bool batch;	   /* it preempts nobody when it wakes */
	bool pool;	   /* its copies share one mailbox */
	uint32_t priority; /* 0 for the fair class */
	uint32_t process;  /* the index of the part whose copies lead the processes */
	uint32_t repeat;   /* 0 for ever */
	uint32_t messages; /* that wait for the first copy at the start */
	uint64_t guest_spec_ctrl;
	GArray *cpus;  /* uint32_t; NULL for all */
	bool one_each; /* the copies are pinned to those CPUs in turn */
	struct duration start;
	struct duration period;
	struct duration deadline;
	struct duration warmup;
	bool has_warmup;
	bool has_branch_sites;
	uint32_t branch_sites;
	double stibp_slowdown; /* a factor, or 0 for the profile's */
	double ssbd_slowdown;
	GArray *actions; /* those of `do`, those of `loop`, and an exit */
	uint32_t loop_start;
	GArray *links_out; /* struct link */
	GArray *links_in;
};

/* A text that the scenario passes on, with its place for an error message. */
struct setting {
	const char *text; /* NULL if it is not given */
	const char *where;
};

struct scenario {
	const char *id;
	const char *about;
	struct duration duration;
	struct setting policies;
	struct setting compare;
	struct setting cpu;
	struct setting kernel;
	struct setting boot;
	const struct microarchitecture *microarchitecture; /* in place of its CPU's, or NULL */
	double ghz;					   /* 0 if it is not given */
	uint32_t cores;
	uint32_t threads; /* of each core */
	uint32_t jit_free_batch;
	struct duration slice;
	struct duration switch_time;
	struct duration syscall_time;
	struct duration vm_exit_time;
	const char *cycles_where; /* the first time that is given in cycles, or NULL */
	GPtrArray *parts;
	GHashTable *parts_by_name;
	GPtrArray *domains;
	GStringChunk *texts;
	struct workload *workload; /* if it is made of a trace */
	bool has_own_scheduler;	   /* even so, since its machine is not the traced one */
};

/*
 * `id` is the name of one of `builtins`, or a path. Each of `changes`, which may be NULL, is
 * "SECTION.KEY=VALUE" or "TASK.KEY=VALUE", and takes the place of that line.
 */
struct scenario *scenario_load(const char *id, const struct builtin_file *builtins,
			       char *const *changes, GError **error);
/* Takes the workload. Of the changes, only a few keys of [machine] have a meaning for a trace. */
struct scenario *scenario_of_trace(const char *path, struct workload *workload,
				   char *const *changes, GError **error);
void scenario_free(struct scenario *scenario);

/* Applies the option NAME=GLOB, which puts the tasks whose names match in a domain. */
bool scenario_add_domain(struct scenario *scenario, const char *option, GError **error);

static inline uint32_t scenario_cpus(const struct scenario *scenario)
{
	return scenario->cores * scenario->threads;
}

static inline const struct part *scenario_part(const struct scenario *scenario, uint32_t index)
{
	return scenario->parts->pdata[index];
}

#define for_each_link(each, links)                                         \
	for (const struct link *each = (const struct link *)(links)->data; \
	     each && each < &g_array_index(links, struct link, (links)->len); each++)

bool part_has_verb(const struct part *part, enum verb verb);

#define for_each_action(each, part)                                                   \
	for (struct action *each = &g_array_index((part)->actions, struct action, 0); \
	     each < &g_array_index((part)->actions, struct action, (part)->actions->len); each++)
