/*
 * An example policy: Linux's conditional rule, plus a barrier at exec.
 *
 *     cc -shared -fPIC -I sim/include docs/examples/exec_barrier.c -o mine.so
 *     ibpbsim verify --policy ./mine.so
 *
 * Whatever it leaves out, such as the prctl and seccomp, stays as in Linux.
 */
#include <ibpbsim/policy.h>

/* The CPU is about to load call->mm for call->thread. This is Linux's rule, to start from. */
static void switch_mm(struct ibpb_call *call)
{
	struct ibpb_cpu *cpu = call->cpu;
	const uint32_t flag = call->thread->tif & IBPB_SPEC_IB;

	if (cpu->last_mm == call->mm && cpu->last_bits == flag) {
		call->reason = "the same task is back";
	} else if (cpu->last_bits || flag) {
		call->barrier = true;
		call->reason = "one side is flagged";
	} else {
		call->reason = "neither side is flagged";
	}
	/* State lives in these records, never in static variables: verify copies them. */
	cpu->last_mm = call->mm;
	cpu->last_bits = flag;
}

/*
 * Linux does not run its rule at exec, so the new image inherits the old one's training.
 * Flushing only for a flagged task is not enough: try it, and verify finds DISABLE, ENABLE, exec.
 */
static void after(struct ibpb_call *call, enum ibpb_event event)
{
	if (event == IBPB_EVENT_EXEC) {
		call->barrier = true;
		call->reason = "the task starts a new image";
	}
}

const struct ibpb_policy ibpb_plugin = {
	.abi = IBPB_POLICY_ABI,
	.name = "exec-barrier",
	.summary = "prctl, and a barrier at every exec",
	.switch_mm = switch_mm,
	.after = after,
};
