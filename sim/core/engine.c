#include "sim/core/engine.h"

#include <glib.h>
#include <string.h>

struct engine *engine_new(const struct engine_setup *setup)
{
	struct engine *engine = g_new0(struct engine, 1);

	g_assert(setup->rows <= MAX_ROWS);
	engine->setup = *setup;
	engine->all_rows = (1U << setup->rows) - 1;
	engine->has_switch_cases = true;
	engine->jit_heaps = g_new0(struct jit_heap, setup->rows);
	engine->idle =
		(struct task){ .cpu = NO_CPU, .flags = engine->idle_flags, .name = { "idle" } };
	for_each_row(row, engine->all_rows) {
		if (!setup->kernels[row])
			continue;
		engine->kernel_rows |= 1U << row;
		engine->rsb_fillers |= (rowset)setup->kernels[row]->rsb_at_switch << row;
		engine->barrier_fillers |= (setup->kernels[row]->fills_after >> CAUSE_SWITCH & 1)
					   << row;
		engine->has_switch_cases &= setup->kernels[row]->has_switch_cases;
		engine->exchanges[row].call.config = &setup->kernels[row]->config;
		engine->exchanges[row].call.global = &engine->globals[row];
		engine->exchanges[row].scene = &engine->scene;
		engine->exchanges[row].jit = &engine->jit_heaps[row];
		engine->exchanges[row].row = row;
	}
	return engine;
}

void engine_free(struct engine *engine)
{
	if (!engine)
		return;
	for_each_row(row, engine->kernel_rows)
		g_free(engine->exchanges[row].mm_records.items);
	g_free(engine->jit_heaps);
	g_free(engine->cpus);
	g_free(engine);
}

void engine_reserve_cpus(struct engine *engine, uint32_t count)
{
	if (count <= engine->cpu_count)
		return;
	engine->cpus = g_renew(struct cpu, engine->cpus, count);
	for (uint32_t i = engine->cpu_count; i < count; i++)
		engine->cpus[i] = (struct cpu){ .current = &engine->idle, .sibling = i };
	engine->cpu_count = count;
}

void engine_join_core(struct engine *engine, uint32_t cpu, uint32_t sibling)
{
	engine_reserve_cpus(engine, MAX(cpu, sibling) + 1);
	engine->cpus[cpu].sibling = engine->cpus[sibling].sibling;
	engine->cpus[sibling].sibling = cpu;
}

void mm_record_store(struct mm_records *records, ibpb_mm mm, uint16_t record)
{
	if (mm == IBPB_MM_NONE || mm == MM_UNKNOWN)
		return;
	if (mm >= records->count) {
		records->items = g_renew(uint16_t, records->items, 2 * (size_t)mm);
		while (records->count < 2 * mm)
			records->items[records->count++] = 0;
	}
	records->items[mm] = record;
}

void process_add_thread(struct process *process, struct task *task)
{
	task->process = process;
	task->next_thread = process->threads;
	task->link = &process->threads;
	if (task->next_thread)
		task->next_thread->link = &task->next_thread;
	process->threads = task;
}

void process_remove_thread(struct task *task)
{
	*task->link = task->next_thread;
	if (task->next_thread)
		task->next_thread->link = task->link;
}

static void run_task(struct cpu *cpu, uint32_t index, struct task *task)
{
	/* With skewed clocks a task can seem to arrive on one CPU before it has left another. */
	if (cpu->current->cpu == (int32_t)index)
		cpu->current->cpu = NO_CPU;
	cpu->current = task;
	cpu->exposed = 0;
	task->cpu = (int32_t)index;
}

static void forget_past(struct cpu *cpu, uint32_t index, struct task *task, ibpb_mm loaded_mm)
{
	run_task(cpu, index, task);
	cpu->loaded_mm = loaded_mm;
	cpu->shadow = (struct shadow){ 0 };
}

static void set_offline(struct engine *engine, struct cpu *cpu, bool offline)
{
	bool has_pair = false;
	bool pair_online = false;

	if (cpu->offline == offline)
		return;
	cpu->offline = offline;
	for (uint32_t one = 0; one < engine->cpu_count; one++) {
		for_each_sibling(other, engine, one) {
			has_pair = true;
			pair_online |= !engine->cpus[one].offline && !engine->cpus[other].offline;
		}
	}
	engine->smt_lapsed = has_pair && !pair_online;
	for_each_row(row, engine->kernel_rows)
		engine->exchanges[row].smt_lapsed = engine->smt_lapsed;
}

/*
 * switch_mm_irqs_off(): a task without an mm borrows the loaded one, and the hook runs only
 * when another is loaded.
 */
static bool switch_to(struct cpu *cpu, uint32_t index, struct task *task)
{
	const bool loads = (task->mm != IBPB_MM_NONE) & (task->mm != cpu->loaded_mm);

	run_task(cpu, index, task);
	cpu->loaded_mm = loads ? task->mm : cpu->loaded_mm;
	return loads;
}

/* The part of a step that no policy has a say in. Returns whether it reaches the switch hook. */
static bool move_world(struct engine *engine, const struct step *step, struct task *task)
{
	struct cpu *cpu = &engine->cpus[step->cpu];

	switch (step->kind) {
	case STEP_SWITCH:
		return switch_to(cpu, step->cpu, task);
	case STEP_CODE_PATCH:
	case STEP_ASSUME_MM:
		cpu->loaded_mm = task->mm;
		return task->mm != IBPB_MM_NONE;
	case STEP_MM_DROP:
		cpu->loaded_mm = IBPB_MM_NONE;
		break;
	case STEP_FORK:
		task->intent = cpu->current->intent;
		task->domain = cpu->current->domain;
		break;
	case STEP_JOIN:
		task->domain = (ibpb_domain)step->value;
		break;
	case STEP_EXEC:
		task->mm = cpu->loaded_mm = step->mm;
		break;
	case STEP_EXIT:
		task->mm = IBPB_MM_NONE;
		break;
	case STEP_ADOPT_MM:
		task->mm = step->mm;
		break;
	case STEP_CPU_ONLINE:
		set_offline(engine, cpu, false);
		forget_past(cpu, step->cpu, task, IBPB_MM_NONE);
		break;
	case STEP_CPU_OFFLINE:
		set_offline(engine, cpu, true);
		break;
	case STEP_KVM_RUN:
	case STEP_USER_RETURN:
		task->vcpu.in_run = step->kind == STEP_KVM_RUN;
		break;
	case STEP_RESUME:
		forget_past(cpu, step->cpu, task, MM_UNKNOWN);
		break;
	default:
		intent_update(&task->intent, step, engine->setup.seccomp_opts_in);
	}
	return false;
}

static rowset ask_kernels(struct engine *engine, const struct step *step,
			  const struct outcome *outcome)
{
	struct cpu *cpu = &engine->cpus[step->cpu];
	const struct task *task = outcome->task;
	const bool current = task == cpu->current && step->kind != STEP_SECCOMP_SYNC;
	rowset barriers = 0;

	engine->looked_up = false;
	for_each_row(row, engine->kernel_rows) {
		const struct kernel *kernel = engine->setup.kernels[row];
		struct exchange *exchange = &engine->exchanges[row];

		exchange->call.cpu = &cpu->rows[row];
		exchange->call.thread = &task->flags[row];
		exchange->call.mm = task->mm;
		exchange->call.domain = task->domain;
		exchange->call.current = current;
		exchange->call.barrier = false;
		exchange->call.reason = NULL;
		exchange->outgoing = &outcome->outgoing->flags[row];
		exchange->loads_mm = outcome->loads_mm;
		exchange->host = &cpu->hosts[row];
		exchange->spec_ctrl_writes = 0;
		memset(exchange->extras, 0, sizeof(exchange->extras));
		exchange->result = 0;
		kernel->step(kernel, step, exchange);
		barriers |= (rowset)exchange->call.barrier << row;
	}
	return barriers;
}

/* After any step the current task runs on: first it may be exposed, then it trains. */
static inline void judge(const struct engine *engine, struct cpu *cpu, struct outcome *outcome)
{
	const struct task *task = cpu->current;
	const enum role role = role_of(task->intent);
	const party own = party_of(engine->setup.threat, task);
	const rowset floors = engine->all_rows & ~engine->kernel_rows;
	rowset exposed = 0;

	if (task->mm != IBPB_MM_NONE)
		exposed = training_foreign_to(
			&cpu->shadow.by[forbidden_trainers(engine->setup.threat, role)], own);
	outcome->barriers |= exposed & floors;
	exposed &= ~outcome->barriers;
	outcome->entered_exposure = exposed & ~cpu->exposed;
	cpu->exposed = exposed;
	shadow_flush(&cpu->shadow, outcome->barriers);
	if (task->mm != IBPB_MM_NONE)
		shadow_train(&cpu->shadow, own, role, engine->all_rows);
}

static struct decision take_step(struct engine *engine, const struct step *step)
{
	struct cpu *cpu = &engine->cpus[step->cpu];
	struct task *task = step->task;

	if (!task)
		task = step->kind == STEP_CPU_ONLINE ? &engine->idle : cpu->current;

	struct outcome outcome = {
		.cpu = step->cpu,
		.task = task,
		.outgoing = cpu->current,
		.cause = step_kinds[step->kind].cause,
	};

	engine->scene = (struct scene){ .loaded_before = cpu->loaded_mm,
					.subject_before = task->mm,
					.outgoing_before = cpu->current->mm };
	outcome.loads_mm = move_world(engine, step, task);
	engine->scene.loaded_after = cpu->loaded_mm;
	outcome.barriers = ask_kernels(engine, step, &outcome);
	judge(engine, cpu, &outcome);
	if (engine->setup.observer)
		engine->setup.observer(engine->setup.observer_data, engine, step, &outcome);
	return (struct decision){ outcome.barriers, outcome.loads_mm };
}

static bool is_tabulated(const struct engine *engine, const struct task *previous,
			 const struct task *next)
{
	uint32_t tifs = 0;

	for (size_t row = engine->setup.rows; row--;)
		tifs |= previous->flags[row].tif | next->flags[row].tif;
	return engine->has_switch_cases & !engine->smt_lapsed & !(tifs & ~(uint32_t)TABULATED_TIFS);
}

/* The part of the answers that is the same at every switch. */
static void begin_looking_up(struct engine *engine)
{
	for_each_row(row, engine->kernel_rows) {
		struct exchange *exchange = &engine->exchanges[row];

		exchange->result = 0;
		memset(exchange->extras, 0, sizeof(exchange->extras));
		exchange->extras[EXTRA_RSB_FILL] = engine->rsb_fillers >> row & 1;
	}
	engine->looked_up = true;
}

/* The same as take_step(), with each kernel's answer looked up. */
static struct decision take_tabulated_switch(struct engine *engine, const struct step *step)
{
	struct cpu *cpu = &engine->cpus[step->cpu];
	const struct task *task = step->task;
	const struct ibpb_thread *flags = task->flags;
	const ibpb_mm mm = task->mm;
	struct outcome outcome = { step->cpu, task, cpu->current, .cause = CAUSE_SWITCH };
	const bool loads = switch_to(cpu, step->cpu, step->task);
	const ibpb_mm kept = (ibpb_mm)loads - 1; /* a mask for the token's mm */
	rowset barriers = 0;
	rowset writers = 0;

	if (!engine->looked_up)
		begin_looking_up(engine);
	for (size_t row = engine->setup.rows; row--;) {
		const struct kernel *kernel = engine->setup.kernels[row];
		struct ibpb_cpu *state = &cpu->rows[row];

		barriers <<= 1;
		writers <<= 1;
		if (!kernel)
			continue;

		const size_t index = switch_case_index(loads, state->last_mm == mm,
						       state->last_bits, flags[row].tif);
		const struct switch_case *answer = &kernel->switch_cases[index];
		const bool writes = answer->writes & (state->spec_ctrl != answer->spec_ctrl);

		engine->exchanges[row].switch_case = (uint16_t)index;
		engine->exchanges[row].spec_ctrl_writes = writes;
		state->last_mm = (state->last_mm & kept) | (mm & ~kept);
		state->last_bits = answer->last_bits;
		state->spec_ctrl = answer->spec_ctrl;
		barriers |= answer->barrier;
		writers |= writes;
	}
	for_each_row(row, engine->barrier_fillers)
		engine->exchanges[row].extras[EXTRA_RSB_FILL] =
			(uint8_t)((engine->rsb_fillers >> row & 1) + (barriers >> row & 1));
	outcome.writers = writers;
	outcome.loads_mm = loads;
	outcome.barriers = barriers;
	judge(engine, cpu, &outcome);
	if (engine->setup.observer)
		engine->setup.observer(engine->setup.observer_data, engine, step, &outcome);
	return (struct decision){ outcome.barriers, outcome.loads_mm };
}

/* A change to another thread shows on the CPU where that thread runs. */
static struct decision take_step_for(struct engine *engine, struct step step, struct task *task)
{
	step.task = task;
	if (task->cpu != NO_CPU)
		step.cpu = (uint32_t)task->cpu;
	return take_step(engine, &step);
}

/* seccomp_sync_threads() passes over threads that have a seccomp mode already. */
static void sync_threads(struct engine *engine, struct step step)
{
	const struct task *caller = engine->cpus[step.cpu].current;

	step.kind = STEP_SECCOMP_SYNC;
	for_each_thread(thread, caller->process)
		if (thread != caller && !thread->intent.seccomp)
			take_step_for(engine, step, thread);
}

/* At KVM_RUN, and whenever a thread inside it is switched in. */
static void load_vcpu(struct engine *engine, const struct step *step)
{
	struct vcpu *vcpu = &engine->cpus[step->cpu].current->vcpu;
	const bool migrated = vcpu->id && vcpu->cpu != step->cpu;

	if (!vcpu->id)
		vcpu->id = ++engine->vcpus_made;
	vcpu->cpu = step->cpu;
	take_step(engine, &(struct step){ .kind = STEP_VCPU_LOAD,
					  .cpu = step->cpu,
					  .time_ns = step->time_ns,
					  .which = migrated,
					  .value = vcpu->id });
}

static void flush_everywhere(struct engine *engine, const struct step *step)
{
	struct step flush = { .kind = STEP_JIT_FLUSH,
			      .time_ns = step->time_ns,
			      .value = step->cpu };
	bool wanted = false;

	for_each_row(row, engine->kernel_rows)
		wanted |= engine->jit_heaps[row].flushes;
	for (; wanted && flush.cpu < engine->cpu_count; flush.cpu++)
		if (!engine->cpus[flush.cpu].offline)
			take_step(engine, &flush);
}

struct decision engine_step(struct engine *engine, const struct step *step)
{
	if (step->kind == STEP_PRESET)
		return take_step_for(engine, *step, step->task);

	const struct decision decision =
		step->kind == STEP_SWITCH &&
				is_tabulated(engine, engine->cpus[step->cpu].current, step->task)
			? take_tabulated_switch(engine, step)
			: take_step(engine, step);

	if (step->kind == STEP_SWITCH ? step->task->vcpu.in_run : step->kind == STEP_KVM_RUN)
		load_vcpu(engine, step);
	else if (step->kind == STEP_SECCOMP && (step->value & SECCOMP_TSYNC) &&
		 !step->others_filtered)
		sync_threads(engine, *step);
	else if (step->kind == STEP_JIT_ALLOC)
		flush_everywhere(engine, step);
	return decision;
}

void engine_join_domain(struct engine *engine, struct step step, const struct process *process,
			ibpb_domain domain)
{
	step.kind = STEP_JOIN;
	step.value = domain;
	for_each_thread(thread, process)
		if (thread->domain != domain)
			take_step_for(engine, step, thread);
}

static bool needs_stibp(const struct engine *engine, uint32_t cpu)
{
	const struct task *victim = engine->cpus[cpu].current;
	const enum role role = role_of(victim->intent);
	const enum threat threat = engine->setup.threat;

	if (victim->mm == IBPB_MM_NONE || (threat_needs_roles(threat) && !(role & ROLE_PROTECT)))
		return false;
	for_each_sibling(other, engine, cpu) {
		const struct task *neighbour = engine->cpus[other].current;

		if (neighbour->mm != IBPB_MM_NONE &&
		    party_of(threat, neighbour) != party_of(threat, victim) &&
		    training_is_forbidden(threat, role_of(neighbour->intent), role))
			return true;
	}
	return false;
}

rowset engine_sibling_exposure(const struct engine *engine, uint32_t cpu)
{
	rowset exposed = 0;

	if (!needs_stibp(engine, cpu))
		return 0;
	for_each_row(row, engine->kernel_rows)
		if (!engine->setup.kernels[row]->siblings_isolated &&
		    !(engine->cpus[cpu].rows[row].spec_ctrl & IBPB_SPEC_CTRL_STIBP))
			exposed |= 1U << row;
	return exposed;
}

const char *engine_reason(const struct engine *engine, const struct step *step,
			  const struct outcome *outcome, uint32_t row)
{
	const struct kernel *kernel = engine->setup.kernels[row];

	if (!kernel)
		return outcome->barriers >> row & 1
			       ? "the task would run on forbidden training"
			       : "the predictor holds nothing forbidden to the task";

	const struct exchange *exchange = &engine->exchanges[row];
	const char *reason = engine->looked_up ? kernel->switch_reasons[exchange->switch_case]
					       : exchange->call.reason;

	if (reason)
		return reason;
	if (step->kind == STEP_SWITCH && !outcome->loads_mm)
		return outcome->task->mm == IBPB_MM_NONE
			       ? "a task without an address space borrows the loaded one, so the "
				 "rule does not run"
			       : "its address space is loaded already, so the rule does not run";
	if (step->kind == STEP_EXEC)
		return "exec loads its address space without the rule, so the token keeps the old "
		       "one";
	if (step->kind == STEP_MM_DROP)
		return "the token is kept, but the next user task reaches the rule";
	if (step->kind == STEP_EXIT)
		return "the task gives up its address space, which stays loaded";
	return step->kind == STEP_FORK ? "the child inherits the flags" : "";
}
