/*
 * An idle stay, or a guest's run, is one function to the kernel and two steps to the engine. The
 * runner cannot be left inside a function, so both steps run all of it: the first reports up to
 * the pause and keeps no state, and the second reports the rest.
 */
#include "kernel-ref/review/real_machine.h"

#include "models/linux.h"

enum {
	RSB_DEPTH = 32
};

/* What a kernel thread gets on a CPU that has just booted. */
static struct ref_answer fresh_answer(struct connection *connection, enum ref_op op, uint32_t value)
{
	const struct ref_request request = { .op = (uint8_t)op, .value = value, .stepped = true };
	struct ref_answer answer;

	connection_ask(connection, &request, &answer);
	return answer;
}

static struct ref_tally pause_in(struct connection *connection, uint32_t state)
{
	return fresh_answer(connection, REF_IDLE, state).pause;
}

/* A search cannot afford to single-step, so the fills of its steps are looked at once. */
static void adopt_fills(struct kernel *kernel)
{
	kernel->rsb_at_switch =
		fresh_answer(kernel->data, REF_SWITCH, 0).end.rsb_entries >= RSB_DEPTH;
	kernel->fills_after =
		fresh_answer(kernel->data, REF_BARRIER, 0).end.rsb_entries >= RSB_DEPTH
			? 1U << CAUSE_SWITCH | 1U << CAUSE_PRCTL
			: 0;
}

void real_machine_adopt_choices(struct kernel *kernel, struct connection *without_ibrs_off)
{
	const struct ref_started *choices = connection_boot(kernel->data);
	struct idle_rules *idle = &kernel->idle;

	adopt_fills(kernel);
	kernel->entry_barrier = fresh_answer(kernel->data, REF_KERNEL_ENTRY, 0).end.barriers;
	if (!choices->jit_flush)
		kernel->bpf_stage = BPF_NEVER;
	else if (kernel->bpf_stage == BPF_NEVER)
		kernel->bpf_stage = BPF_STEER_EBPF;

	idle->states[0] = (struct idle_state){ .name = "HLT" };
	idle->count = MAX(choices->idle_count, 1U);
	for (uint32_t i = 0; i < choices->idle_count; i++) {
		const struct ref_idle_state *state = &choices->idle_states[i];
		const struct ref_tally pause = pause_in(kernel->data, i);

		idle->states[i] = (struct idle_state){
			.name = g_intern_string(state->name),
			.exit_us = state->exit_us,
			.residency_us = state->residency_us,
			.drops_mm = state->drops_mm,
			.clears_ibrs = pause.spec_ctrl_writes && !pause.msr,
			.late_interrupts =
				!pause.interrupts_on && pause_in(without_ibrs_off, i).interrupts_on,
		};
	}
}

static void count(struct exchange *exchange, struct ref_tally from, struct ref_tally to)
{
	const uint8_t barriers = (uint8_t)(to.barriers - from.barriers);

	exchange->call.barrier = barriers > 0;
	exchange->extras[EXTRA_BARRIER] = barriers ? (uint8_t)(barriers - 1) : 0;
	exchange->spec_ctrl_writes = (uint8_t)(to.spec_ctrl_writes - from.spec_ctrl_writes);
	exchange->extras[EXTRA_RSB_FILL] = (uint8_t)(to.rsb_entries - from.rsb_entries) / RSB_DEPTH;
	exchange->extras[EXTRA_RSB_CALL] = (uint8_t)(to.rsb_entries - from.rsb_entries) % RSB_DEPTH;
}

static void report(struct exchange *exchange, struct ref_tally from, struct ref_tally to)
{
	count(exchange, from, to);
	exchange->call.cpu->spec_ctrl = to.cache;
	exchange->host->msr = to.msr;
	exchange->host->msr_differs = to.msr != to.cache;
}

static const struct ref_tally start;

/* During a stay, host->saved is the state's number from 1. */
static void idle_step(const struct kernel *kernel, const struct step *step,
		      struct exchange *exchange, struct call *call)
{
	struct host_cpu *host = exchange->host;

	call->op = REF_IDLE;
	if (step->kind == STEP_IDLE_EXIT && host->saved) {
		call->value = host->saved - 1U;
		host->saved = 0;

		const struct ref_answer reply = call_perform(kernel, step, exchange, call);

		report(exchange, reply.pause, reply.end);
	} else if (step->kind == STEP_IDLE_ENTER && !host->saved &&
		   step->value < connection_boot(kernel->data)->idle_count) {
		const struct ref_tally pause = call_try(kernel, step, exchange, call).pause;

		report(exchange, start, pause);
		host->saved = (uint8_t)(step->value + 1);
		exchange->extras[EXTRA_LATE_INTERRUPTS] =
			kernel->idle.states[step->value].late_interrupts;
		exchange->extras[EXTRA_STALE_CACHE] = pause.spec_ctrl_writes && host->msr_differs;
	}
}

static void guest_step(const struct kernel *kernel, const struct step *step,
		       struct exchange *exchange, struct call *call)
{
	G_STATIC_ASSERT(MIN(GUEST_AS_HOST, UINT32_MAX) == REF_AS_HOST);

	call->op = REF_GUEST;
	if (step->kind == STEP_VM_ENTRY) {
		report(exchange, start, call_try(kernel, step, exchange, call).pause);
		return;
	}
	call->value = exchange->host->msr_differs ? exchange->host->msr : GUEST_AS_HOST;

	const struct ref_answer reply = call_perform(kernel, step, exchange, call);

	report(exchange, reply.pause, reply.end);
}

/* host->vcpu is the last that was loaded here. What the kernel remembers of it is up to KVM. */
static void load_vcpu(const struct kernel *kernel, const struct step *step,
		      struct exchange *exchange, struct call *call)
{
	struct host_cpu *host = exchange->host;

	call->op = REF_VCPU_LOAD;
	call->value = step->which ? REF_MIGRATED : 0;
	if (host->vcpu)
		call->value |= host->vcpu == step->value ? REF_WAS_HERE : REF_OTHER_HERE;
	call->which = 0;
	host->vcpu = (uint32_t)step->value;
	count(exchange, start, call_try(kernel, step, exchange, call).end);
}

/* The model's allocator says when to flush, and the tree's code how. */
static void jit_step(const struct kernel *kernel, const struct step *step,
		     struct exchange *exchange, struct call *call)
{
	linux_jit_step(kernel, step, exchange);
	call->op = REF_JIT_FLUSH;
	if (exchange->call.barrier)
		count(exchange, start, call_try(kernel, step, exchange, call).end);
}

static void run_whole(const struct kernel *kernel, const struct step *step,
		      struct exchange *exchange, struct call *call, enum ref_op op)
{
	call->op = op;
	report(exchange, start, call_perform(kernel, step, exchange, call).end);
}

/* The change is global. What it writes on the other CPUs is left out. */
static void follow_smt(const struct kernel *kernel, const struct step *step,
		       struct exchange *exchange)
{
	struct ibpb_cpu scratch = { 0 };
	struct ibpb_thread nobody = { 0 };
	struct call call = call_aside(REF_SET_SMT, &scratch, &nobody, IBPB_MM_NONE, IBPB_MM_NONE);

	call.value = !exchange->smt_lapsed;
	call_perform(kernel, step, exchange, &call);
}

void real_machine_step(const struct kernel *kernel, const struct step *step,
		       struct exchange *exchange, struct call *call)
{
	call->is_stepped = true;
	switch (step->kind) {
	case STEP_NESTED_EXIT:
		call->op = REF_NESTED_EXIT;
		count(exchange, start, call_try(kernel, step, exchange, call).end);
		break;
	case STEP_CPU_ONLINE:
		if (step->value != AFTER_HOTPLUG)
			break;
		follow_smt(kernel, step, exchange);
		*call = call_aside(REF_CPU_START, call->cpu, call->subject, IBPB_MM_NONE,
				   IBPB_MM_NONE);
		run_whole(kernel, step, exchange, call, REF_CPU_START);
		break;
	case STEP_CPU_OFFLINE:
		follow_smt(kernel, step, exchange);
		run_whole(kernel, step, exchange, call, REF_CPU_OFFLINE);
		break;
	case STEP_IDLE_ENTER:
	case STEP_IDLE_EXIT:
		idle_step(kernel, step, exchange, call);
		break;
	case STEP_KERNEL_ENTRY:
		run_whole(kernel, step, exchange, call, REF_KERNEL_ENTRY);
		break;
	case STEP_USER_RETURN:
		run_whole(kernel, step, exchange, call, REF_USER_RETURN);
		break;
	case STEP_VCPU_LOAD:
		load_vcpu(kernel, step, exchange, call);
		break;
	case STEP_VM_ENTRY:
	case STEP_VM_EXIT:
		guest_step(kernel, step, exchange, call);
		break;
	case STEP_JIT_ALLOC:
	case STEP_JIT_FREE:
	case STEP_JIT_FLUSH:
		jit_step(kernel, step, exchange, call);
		break;
	default:
		break;
	}
}

const char *real_machine_stand_in(const struct kernel *kernel, enum step_kind kind)
{
	switch (kind) {
	case STEP_CPU_OFFLINE:
		return "SPEC_CTRL writes on other CPUs, when hotplug ends or restores SMT, are not "
		       "counted.";
	case STEP_IDLE_ENTER:
		return kernel->idle.states[0].exit_us
			       ? NULL
			       : "intel_idle has no states for this CPU here, so no code is run "
				 "for idle stays.";
	case STEP_JIT_ALLOC:
		return "Which of the trace's JIT allocations flush is modelled. The flush is real.";
	default:
		return NULL;
	}
}
