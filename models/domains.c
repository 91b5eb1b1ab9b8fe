/*
 * A barrier whenever a CPU passes from one domain to another. No kernel has this rule: it shows
 * what Linux could save if it were told who trusts whom. Nobody opts in, so STIBP is always on.
 */
#include "models/models.h"

/* cpu->own is the last domain plus one, and 0 until a user task has run. */
static void enter(struct ibpb_call *call)
{
	struct ibpb_cpu *cpu = call->cpu;
	const bool same =
		cpu->own == call->domain + 1 && (call->domain || cpu->last_mm == call->mm);

	call->barrier = cpu->own && !same;
	if (call->barrier)
		call->reason = "another domain has run since the last barrier";
	else
		call->reason = same ? "only this domain has run since the last barrier"
				    : "no task is known to have run before";
	cpu->own = call->domain + 1;
	cpu->last_mm = call->mm;
	cpu->last_bits = 0;
}

const struct ibpb_policy policy_domains = {
	.abi = IBPB_POLICY_ABI,
	.name = "domains",
	.summary = "a barrier only between trust domains",
	.boot_options = "spectre_v2_user=on",
	.enter = enter,
};
