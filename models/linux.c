/* What Linux does at each step: which rules run, and in what order. */
#include <errno.h>

#include "models/linux.h"
#include "sim/core/roles.h"

static void after(const struct kernel *kernel, struct exchange *exchange, enum ibpb_event event)
{
	if (kernel->policy->after)
		kernel->policy->after(&exchange->call, event);
}

/*
 * context_switch(): the mm hook runs before __switch_to() refreshes the flags. So a thread
 * that was flagged while it slept is judged by its old flag one last time.
 */
static void context_switch(const struct kernel *kernel, struct exchange *exchange)
{
	struct ibpb_thread *next = exchange->call.thread;

	if (exchange->loads_mm)
		linux_switch_mm(kernel, &exchange->call);
	exchange->extras[EXTRA_RSB_FILL] = kernel->rsb_at_switch;
	if ((exchange->outgoing->tif | next->tif) & IBPB_SPEC_FORCE_UPDATE) {
		linux_refresh_tif(kernel, exchange->outgoing);
		linux_refresh_tif(kernel, next);
	}
	linux_update_spec_ctrl(kernel, exchange);
	linux_enter(kernel, &exchange->call);
}

/* arch_setup_new_exec() */
static void set_up_image(const struct kernel *kernel, struct exchange *exchange)
{
	struct ibpb_thread *thread = exchange->call.thread;

	if (!(thread->tif & IBPB_SSBD) || !(thread->pfa & IBPB_SSBD_NOEXEC))
		return;
	thread->tif &= ~(uint32_t)IBPB_SSBD;
	thread->pfa &= ~(uint32_t)(IBPB_SSBD | IBPB_SSBD_NOEXEC);
	linux_update_spec_ctrl(kernel, exchange);
}

/*
 * Handles a prctl or a seccomp install, and returns its result. In a preset, an install with
 * SPEC_ALLOW gives no reason, so that explain shows the reason for the prctl before it.
 */
static int32_t request(const struct kernel *kernel, const struct step *step,
		       struct exchange *exchange)
{
	if (step->kind == STEP_PRCTL_SET)
		return step->stray_arguments
			       ? -EINVAL
			       : linux_prctl_set(kernel, exchange, step->which, step->value);
	if (!(step->value & SECCOMP_SPEC_ALLOW))
		linux_seccomp(kernel, exchange);
	else if (step->kind == STEP_SECCOMP_SYNC || exchange->call.current)
		exchange->call.reason = "SPEC_ALLOW leaves the flags alone";
	return 0;
}

/* What a policy with the hook `enter` does once a request has been granted. */
static void enter_after_request(const struct kernel *kernel, const struct step *step,
				struct exchange *exchange)
{
	struct ibpb_call *call = &exchange->call;
	const char *reason = call->reason;

	if (step->kind == STEP_SECCOMP_SYNC) {
		if (step->task->cpu == NO_CPU || !(call->thread->tif & IBPB_SPEC_FORCE_UPDATE))
			return;
		exchange->extras[EXTRA_IPI] = 1;
		call->current = true;
		linux_refresh_tif(kernel, call->thread);
		linux_update_spec_ctrl(kernel, exchange);
	}
	linux_enter(kernel, call);
	if (reason && !call->barrier && !(call->thread->pfa & IBPB_SPEC_IB))
		call->reason = reason;
}

/*
 * Makes the requests as if long ago, so they issue no barrier now and leave no update pending. The
 * `after` hook sees each one as it would in a trace: made by the thread itself, with its flags up
 * to date. A thread that is not running made them on some other CPU, which is then thrown away.
 */
static void preset(const struct kernel *kernel, const struct step *step, struct exchange *exchange)
{
	struct ibpb_call *call = &exchange->call;
	const struct ibpb_cpu untouched = *call->cpu;
	struct step requests[MAX_PRESET_REQUESTS];
	const uint32_t count = preset_requests(&step->preset, requests);

	*call->thread = (struct ibpb_thread){ 0 };
	for (uint32_t i = 0; i < count; i++) {
		call->current = false;
		request(kernel, &requests[i], exchange);
		linux_refresh_tif(kernel, call->thread);
		call->current = true;
		after(kernel, exchange, IBPB_EVENT_REQUEST);
	}
	call->barrier = false;
	if (step->task->cpu == NO_CPU) {
		*call->cpu = untouched;
		return;
	}
	linux_update_spec_ctrl(kernel, exchange);
	linux_enter(kernel, call);
}

static void reset_cpu(const struct kernel *kernel, struct exchange *exchange, ibpb_mm last_mm,
		      uint32_t last_bits)
{
	const struct ibpb_call *call = &exchange->call;

	*exchange->host = (struct host_cpu){ 0 };
	*call->cpu = (struct ibpb_cpu){
		.last_mm = last_mm,
		.last_bits = last_bits,
		.spec_ctrl = kernel->spec_ctrl_by_tif[exchange->smt_lapsed]
						     [call->thread->tif & SPEC_CTRL_TIFS],
	};
}

/* The steps in which no policy has a say. */
static void machine_step(const struct kernel *kernel, const struct step *step,
			 struct exchange *exchange)
{
	switch (step->kind) {
	case STEP_CPU_OFFLINE:
		linux_cpu_offline(kernel, exchange);
		break;
	case STEP_IDLE_ENTER:
		linux_idle_enter(kernel, exchange, step->value);
		break;
	case STEP_IDLE_EXIT:
		linux_idle_exit(exchange);
		break;
	case STEP_KERNEL_ENTRY:
		linux_kernel_entry(kernel, exchange);
		break;
	case STEP_USER_RETURN:
		linux_user_return(kernel, exchange);
		break;
	case STEP_VCPU_LOAD:
		linux_vcpu_load(kernel, exchange, (uint32_t)step->value, step->which);
		break;
	case STEP_VM_ENTRY:
		linux_vm_entry(kernel, exchange, step->value);
		break;
	case STEP_VM_EXIT:
		linux_vm_exit(kernel, exchange);
		break;
	case STEP_NESTED_EXIT:
		linux_nested_exit(kernel, exchange);
		break;
	case STEP_JIT_ALLOC:
	case STEP_JIT_FREE:
	case STEP_JIT_FLUSH:
		linux_jit_step(kernel, step, exchange);
		break;
	default:
		break;
	}
}

/* Out of line, so that a switch does not pay for its stack frame. */
__attribute__((noinline)) static void other_step(const struct kernel *kernel,
						 const struct step *step, struct exchange *exchange)
{
	struct ibpb_call *call = &exchange->call;

	switch (step->kind) {
	case STEP_MM_DROP:
		after(kernel, exchange, IBPB_EVENT_MM_DROP);
		break;
	case STEP_CODE_PATCH:
		/* use_temporary_mm() names the caller, so the hook sees the caller's own mm. */
		if (exchange->loads_mm)
			linux_switch_mm(kernel, call);
		break;
	case STEP_FORK:
		*call->thread = *exchange->outgoing;
		after(kernel, exchange, IBPB_EVENT_FORK);
		break;
	case STEP_EXEC:
		/* activate_mm() names no task, so Linux's own rule does not run. */
		linux_enter(kernel, call);
		after(kernel, exchange, IBPB_EVENT_EXEC);
		break;
	case STEP_NEW_IMAGE:
		set_up_image(kernel, exchange);
		break;
	case STEP_EXIT:
		after(kernel, exchange, IBPB_EVENT_EXIT);
		break;
	case STEP_PRCTL_SET:
	case STEP_SECCOMP:
	case STEP_SECCOMP_SYNC:
		exchange->result = request(kernel, step, exchange);
		if (kernel->policy->enter && exchange->result == 0)
			enter_after_request(kernel, step, exchange);
		after(kernel, exchange, IBPB_EVENT_REQUEST);
		break;
	case STEP_PRCTL_GET:
		exchange->result =
			step->stray_arguments ? -EINVAL : linux_prctl_get(call, step->which);
		break;
	case STEP_PRESET:
		preset(kernel, step, exchange);
		break;
	case STEP_JOIN:
		if (step->task->cpu != NO_CPU)
			linux_enter(kernel, call);
		break;
	case STEP_CPU_ONLINE:
		/* initialize_tlbstate_and_flush(): the first user task always gets a barrier. */
		reset_cpu(kernel, exchange, IBPB_MM_NONE, IBPB_SPEC_IB);
		/* x86_spec_ctrl_setup_ap() */
		exchange->spec_ctrl_writes = step->value == AFTER_HOTPLUG && kernel->has_spec_ctrl;
		break;
	case STEP_RESUME:
		reset_cpu(kernel, exchange, MM_UNKNOWN, 0);
		break;
	case STEP_ASSUME_MM:
		linux_switch_mm(kernel, call);
		linux_enter(kernel, call);
		call->barrier = false;
		break;
	default:
		machine_step(kernel, step, exchange);
	}
}

void linux_step(const struct kernel *kernel, const struct step *step, struct exchange *exchange)
{
	if (step->kind == STEP_SWITCH) {
		context_switch(kernel, exchange);
		after(kernel, exchange, IBPB_EVENT_SWITCH);
	} else {
		other_step(kernel, step, exchange);
	}
	if (kernel->fills_after >> step_kinds[step->kind].cause & 1)
		exchange->extras[EXTRA_RSB_FILL] =
			(uint8_t)(exchange->extras[EXTRA_RSB_FILL] + exchange->call.barrier +
				  exchange->extras[EXTRA_BARRIER]);
}
