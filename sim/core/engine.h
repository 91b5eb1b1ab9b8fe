/*
 * The engine runs several kernels side by side on the same steps, and judges what each of them
 * does. The steps may come from a trace, a simulated scheduler or a search.
 *
 * Each kernel is a row, and a rowset has one bit for each row. At every step the engine first
 * updates what no kernel has a say in, such as which task runs where. It then asks each row whether
 * it issues a barrier (an IBPB), and checks the answers against the CPU's shadow predictor (see
 * shadow.h). A task is exposed in a row if it runs on training that the threat model forbids.
 *
 * The engine holds all state, including that of the kernels. One such item is the token: Linux's
 * per-CPU note of the last user address space that ran, with that task's flags.
 */
#pragma once

#include "sim/core/kernel.h"
#include "sim/core/shadow.h"

struct cpu {
	struct task *current;
	ibpb_mm loaded_mm; /* IBPB_MM_NONE stands for init_mm */
	uint32_t sibling;  /* the next CPU of the same core, in a ring */
	rowset exposed;	   /* where the current task runs on forbidden training */
	bool offline;
	struct shadow shadow;
	struct ibpb_cpu rows[MAX_ROWS];
	struct host_cpu hosts[MAX_ROWS];
};

/* What came of a step. The rows' answers are in engine->exchanges. */
struct outcome {
	uint32_t cpu;
	const struct task *task;     /* that the step is about */
	const struct task *outgoing; /* that ran on the CPU before the step */
	enum cause cause;
	bool loads_mm; /* the step has reached the switch hook */
	rowset barriers;
	rowset entered_exposure;
	rowset writers; /* of SPEC_CTRL, once each; only if engine->looked_up */
};

struct engine;
typedef void (*engine_observer)(void *data, const struct engine *engine, const struct step *step,
				const struct outcome *outcome);

struct engine_setup {
	/*
	 * A NULL kernel makes a row that is the floor: it flushes just before each forbidden run,
	 * which no schedule can do with fewer barriers.
	 */
	const struct kernel *kernels[MAX_ROWS];
	uint32_t rows;
	enum threat threat;
	bool seccomp_opts_in;
	engine_observer observer;
	void *observer_data;
};

struct engine {
	struct engine_setup setup;
	rowset all_rows;
	rowset kernel_rows;
	rowset rsb_fillers;	/* at every switch */
	rowset barrier_fillers; /* after each barrier at a switch */
	bool has_switch_cases;	/* every kernel has */
	bool looked_up;		/* the last step's answers came from them */
	bool smt_lapsed;
	struct cpu *cpus;
	uint32_t cpu_count;
	struct task idle;
	struct ibpb_thread idle_flags[MAX_ROWS];
	struct ibpb_global globals[MAX_ROWS];
	struct exchange exchanges[MAX_ROWS];
	struct scene scene;
	uint32_t vcpus_made;
	struct jit_heap *jit_heaps; /* by row */
};

#define for_each_row(row, set)                                                  \
	for (rowset row##_left = (set), (row) = 0;                              \
	     row##_left && ((row) = (uint32_t)__builtin_ctz(row##_left), true); \
	     row##_left &= row##_left - 1)

#define for_each_sibling(other, engine, cpu)                                  \
	for (uint32_t(other) = (engine)->cpus[cpu].sibling; (other) != (cpu); \
	     (other) = (engine)->cpus[other].sibling)

/* The kernels must outlive the engine. */
struct engine *engine_new(const struct engine_setup *setup);
void engine_free(struct engine *engine);

/* New CPUs are idle, and need STEP_CPU_ONLINE or STEP_RESUME before any other step. */
void engine_reserve_cpus(struct engine *engine, uint32_t count);

/* Puts `cpu`, so far alone, on the core of `sibling`. */
void engine_join_core(struct engine *engine, uint32_t cpu, uint32_t sibling);

/* What the step itself came to, without any further steps that the engine has made of it. */
struct decision {
	rowset barriers;
	bool loads_mm;
};

struct decision engine_step(struct engine *engine, const struct step *step);

/* Takes STEP_JOIN for each thread that is not there yet. `step` gives the time, and a CPU. */
void engine_join_domain(struct engine *engine, struct step step, const struct process *process,
			ibpb_domain domain);

/* Why a row did or did not flush at the step that has just been taken. May be empty. */
const char *engine_reason(const struct engine *engine, const struct step *step,
			  const struct outcome *outcome, uint32_t row);

/* The rows in which the CPU's task should be kept from a running sibling and lacks STIBP. */
rowset engine_sibling_exposure(const struct engine *engine, uint32_t cpu);

/* The limits on speculation that slow the work on a CPU. */
enum restriction {
	SIBLING_IBRS = IBPB_SPEC_CTRL_IBRS,
	SIBLING_STIBP = IBPB_SPEC_CTRL_STIBP,
	OWN_STIBP = 1 << 2,
	OWN_SSBD = 1 << 3,
};

/* Those that the CPU's own task has in a row with a kernel. Only user tasks count. */
static inline uint32_t engine_own_restrictions(const struct engine *engine, uint32_t cpu,
					       uint32_t row)
{
	const struct cpu *state = &engine->cpus[cpu];
	const bool stibp = state->rows[row].spec_ctrl & IBPB_SPEC_CTRL_STIBP;
	/* Some AMD CPUs keep SSBD outside SPEC_CTRL. */
	const bool ssbd = (engine->setup.kernels[row]->config.ssbd == IBPB_SCOPE_ALWAYS) |
			  ((state->current->flags[row].tif & IBPB_SSBD) != 0);

	return ((uint32_t)stibp * OWN_STIBP | (uint32_t)ssbd * OWN_SSBD) &
	       -(uint32_t)(state->current->mm != IBPB_MM_NONE);
}

/* Those that the CPU puts on its siblings. eIBRS is set for good, and slows nobody. */
static inline uint32_t engine_restrictions_on_siblings(const struct engine *engine, uint32_t cpu,
						       uint32_t row)
{
	const struct cpu *state = &engine->cpus[cpu];
	const bool legacy = engine->setup.kernels[row]->config.kernel_mode == IBPB_KERNEL_IBRS;

	return spec_ctrl_msr(&state->rows[row], &state->hosts[row]) &
	       (SIBLING_STIBP | (legacy ? SIBLING_IBRS : 0U));
}

static inline uint16_t mm_record(const struct mm_records *records, ibpb_mm mm)
{
	return mm < records->count ? records->items[mm] : 0;
}

void mm_record_store(struct mm_records *records, ibpb_mm mm, uint16_t record);

/* A search restores a dozen records at every move, and nearly all are unchanged. */
static inline void mm_record_set(struct mm_records *records, ibpb_mm mm, uint16_t record)
{
	if (record != mm_record(records, mm))
		mm_record_store(records, mm, record);
}

void process_add_thread(struct process *process, struct task *task);
void process_remove_thread(struct task *task);
