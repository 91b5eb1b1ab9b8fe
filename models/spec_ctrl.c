/* From a thread's requests to its TIF bits to SPEC_CTRL: arch/x86/kernel/process.c. */
#include "models/linux.h"

/* speculation_ctrl_update_tif() */
void linux_refresh_tif(const struct kernel *kernel, struct ibpb_thread *thread)
{
	const uint32_t own_mask = ~((uint32_t)IBPB_FIRST_OWN_FLAG - 1);
	const struct ibpb_policy *policy = kernel->policy;

	if (!(thread->tif & IBPB_SPEC_FORCE_UPDATE))
		return;
	thread->tif &= IBPB_SPEC_L1D_FLUSH;
	thread->tif |= thread->pfa & (IBPB_SPEC_IB | IBPB_SSBD);
	thread->tif |= (policy->own_tif ? policy->own_tif(thread->pfa) : thread->pfa) & own_mask;
}

static uint32_t spec_ctrl_for(const struct kernel *kernel, uint32_t tif, bool smt_lapsed)
{
	const struct ibpb_config *config = &kernel->config;
	/* AutoIBRS is set in EFER instead. */
	const bool ibrs = config->kernel_mode == IBPB_KERNEL_IBRS || kernel->siblings_isolated;
	/* update_stibp_strict() can only add its bit, so that outlasts SMT. */
	const bool stibp =
		config->stibp == IBPB_SCOPE_ALWAYS ||
		(config->stibp != IBPB_SCOPE_NONE && (tif & IBPB_SPEC_IB) && !smt_lapsed);
	const bool ssbd = config->ssbd == IBPB_SCOPE_ALWAYS || (tif & IBPB_SSBD);

	return (ibrs ? IBPB_SPEC_CTRL_IBRS : 0U) |
	       (stibp && config->smt_active ? IBPB_SPEC_CTRL_STIBP : 0U) |
	       (ssbd && config->ssbd_in_spec_ctrl ? IBPB_SPEC_CTRL_SSBD : 0U);
}

void linux_tabulate_spec_ctrl(struct kernel *kernel)
{
	for (uint32_t tif = 0; tif <= SPEC_CTRL_TIFS; tif++)
		for (uint32_t lapsed = 0; lapsed < 2; lapsed++)
			kernel->spec_ctrl_by_tif[lapsed][tif] =
				(uint8_t)spec_ctrl_for(kernel, tif, lapsed);
}

/*
 * update_spec_ctrl_cond(). Kernel threads and idle count as unflagged threads, so a flagged
 * task pays two writes for a sleep that costs it no IBPB. Under legacy IBRS only the cache
 * changes: the write at the next return to user mode carries the value.
 */
void linux_update_spec_ctrl(const struct kernel *kernel, struct exchange *exchange)
{
	const struct ibpb_call *call = &exchange->call;
	const uint32_t wanted =
		kernel->spec_ctrl_by_tif[exchange->smt_lapsed][call->thread->tif & SPEC_CTRL_TIFS];

	if (kernel->config.kernel_mode != IBPB_KERNEL_IBRS)
		exchange->spec_ctrl_writes =
			(uint8_t)(exchange->spec_ctrl_writes + (call->cpu->spec_ctrl != wanted));
	call->cpu->spec_ctrl = wanted;
}

void linux_write_msr(struct exchange *exchange, uint32_t value)
{
	exchange->host->msr = (uint8_t)value;
	exchange->host->msr_differs = value != exchange->call.cpu->spec_ctrl;
	exchange->spec_ctrl_writes++;
}
