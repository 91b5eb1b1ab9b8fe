/* The speculation prctl and its seccomp entry: arch/x86/kernel/cpu/bugs.c. */
#include <errno.h>

#include "models/linux.h"

static bool ib_is_off(const struct ibpb_config *config)
{
	return config->ibpb == IBPB_SCOPE_NONE && config->stibp == IBPB_SCOPE_NONE;
}

static int32_t ib_enable(struct ibpb_call *call)
{
	if (ib_is_off(call->config))
		return answer(call, 0, "the mitigation is off, so there is nothing to undo");
	if (!ib_is_controllable(call->config))
		return answer(call, -EPERM, "the mitigation is always on");
	if (call->thread->pfa & IBPB_SPEC_IB_FORCED)
		return answer(call, -EPERM, "the thread is force-disabled");
	call->thread->pfa &= ~(uint32_t)IBPB_SPEC_IB;
	return answer(call, 0, "the flag is cleared; the token keeps its own");
}

/*
 * The caller may be a victim that already runs on an attacker's training, so it gets a barrier
 * at once. The token is left as it is.
 */
static int32_t ib_disable(struct ibpb_call *call, uint32_t bits)
{
	if (ib_is_off(call->config))
		return answer(call, -EPERM, "the mitigation is off");
	if (!ib_is_controllable(call->config))
		return answer(call, 0, "the mitigation is always on, so the request does nothing");
	call->thread->pfa |= bits;
	if (!call->current)
		return answer(call, 0, "the thread is flagged only after its next switch");
	if (!call->config->prctl_barrier || call->config->ibpb == IBPB_SCOPE_NONE)
		return answer(call, 0,
			      "the thread is flagged, and this kernel issues no IBPB for it");
	call->barrier = true;
	return answer(call, 0, "the caller is flagged and flushed at once; the token is unchanged");
}

static int32_t ib_set(struct ibpb_call *call, uint64_t value)
{
	switch (value) {
	case IBPB_PR_ENABLE:
		return ib_enable(call);
	case IBPB_PR_DISABLE:
		return ib_disable(call, IBPB_SPEC_IB);
	case IBPB_PR_FORCE_DISABLE:
		return ib_disable(call, IBPB_SPEC_IB | IBPB_SPEC_IB_FORCED);
	default:
		return -ERANGE;
	}
}

static int32_t ssb_set(struct ibpb_call *call, uint64_t value)
{
	const uint32_t forced = call->thread->pfa & IBPB_SSBD_FORCED;
	uint32_t bits = 0;

	if (!scope_is_opt_in(call->config->ssbd))
		return -ENXIO;
	if (value == IBPB_PR_DISABLE)
		bits = IBPB_SSBD;
	else if (value == IBPB_PR_FORCE_DISABLE)
		bits = IBPB_SSBD | IBPB_SSBD_FORCED;
	else if (value != IBPB_PR_ENABLE && value != IBPB_PR_DISABLE_NOEXEC)
		return -ERANGE;
	else if (forced)
		return -EPERM;
	else if (value == IBPB_PR_DISABLE_NOEXEC)
		bits = IBPB_SSBD | IBPB_SSBD_NOEXEC;
	call->thread->pfa &= ~(uint32_t)(IBPB_SSBD | IBPB_SSBD_NOEXEC);
	call->thread->pfa |= bits;
	return 0;
}

/* The L1D flush is not counted, but its flag is part of the token. */
static int32_t l1d_set(struct ibpb_call *call, uint64_t value)
{
	if (!call->config->l1d_flush)
		return -EPERM;
	if (value == IBPB_PR_ENABLE)
		call->thread->tif |= IBPB_SPEC_L1D_FLUSH;
	else if (value == IBPB_PR_DISABLE)
		call->thread->tif &= ~(uint32_t)IBPB_SPEC_L1D_FLUSH;
	else
		return -ERANGE;
	return 0;
}

static int32_t stock_set(struct ibpb_call *call, uint64_t which, uint64_t value)
{
	if (which == IBPB_PR_STORE_BYPASS)
		return ssb_set(call, value);
	if (which == IBPB_PR_INDIRECT_BRANCH)
		return ib_set(call, value);
	if (which == IBPB_PR_L1D_FLUSH && call->config->l1d_prctl)
		return l1d_set(call, value);
	return answer(call, -ENODEV, "this kernel has no such control");
}

int32_t linux_prctl_set(const struct kernel *kernel, struct exchange *exchange, uint64_t which,
			uint64_t value)
{
	struct ibpb_call *call = &exchange->call;
	const uint32_t pfa = call->thread->pfa;
	int32_t result = IBPB_PASS;

	if (kernel->policy->prctl)
		result = kernel->policy->prctl(call, which, value);
	if (result == IBPB_PASS)
		result = stock_set(call, which, value);

	/* A request that changes nothing still applies an update that TSYNC has left pending. */
	const bool updates = which == IBPB_PR_STORE_BYPASS ||
			     (which == IBPB_PR_INDIRECT_BRANCH && ib_is_controllable(call->config));

	if (result != 0 || (call->thread->pfa == pfa && !(call->current && updates)))
		return result;

	/* task_update_spec_tif(): only the caller's own flags can be changed safely now. */
	call->thread->tif |= IBPB_SPEC_FORCE_UPDATE;
	if (call->current) {
		linux_refresh_tif(kernel, call->thread);
		linux_update_spec_ctrl(kernel, exchange);
	}
	return 0;
}

static int32_t state_of(uint32_t pfa, uint32_t forced, uint32_t noexec, uint32_t disabled)
{
	if (pfa & forced)
		return IBPB_PR_PRCTL | IBPB_PR_FORCE_DISABLE;
	if (pfa & noexec)
		return IBPB_PR_PRCTL | IBPB_PR_DISABLE_NOEXEC;
	return IBPB_PR_PRCTL | (pfa & disabled ? IBPB_PR_DISABLE : IBPB_PR_ENABLE);
}

/* For a CPU that has both bugs: an unaffected one answers 0. */
int32_t linux_prctl_get(const struct ibpb_call *call, uint64_t which)
{
	const struct ibpb_config *config = call->config;
	const struct ibpb_thread *thread = call->thread;

	if (which == IBPB_PR_STORE_BYPASS) {
		if (scope_is_opt_in(config->ssbd))
			return state_of(thread->pfa, IBPB_SSBD_FORCED, IBPB_SSBD_NOEXEC, IBPB_SSBD);
		return config->ssbd == IBPB_SCOPE_ALWAYS ? IBPB_PR_DISABLE : IBPB_PR_ENABLE;
	}
	if (which == IBPB_PR_INDIRECT_BRANCH) {
		if (ib_is_controllable(config))
			return state_of(thread->pfa, IBPB_SPEC_IB_FORCED, 0, IBPB_SPEC_IB);
		return ib_is_off(config) ? IBPB_PR_ENABLE : IBPB_PR_DISABLE;
	}
	if (which != IBPB_PR_L1D_FLUSH || !config->l1d_prctl)
		return -ENODEV;
	if (!config->l1d_flush)
		return IBPB_PR_FORCE_DISABLE;
	return IBPB_PR_PRCTL |
	       (thread->tif & IBPB_SPEC_L1D_FLUSH ? IBPB_PR_ENABLE : IBPB_PR_DISABLE);
}

/* arch_seccomp_spec_mitigate() */
void linux_seccomp(const struct kernel *kernel, struct exchange *exchange)
{
	const struct ibpb_config *config = &kernel->config;

	if (config->ssbd == IBPB_SCOPE_SECCOMP)
		linux_prctl_set(kernel, exchange, IBPB_PR_STORE_BYPASS, IBPB_PR_FORCE_DISABLE);
	if (seccomp_flags_tasks(config))
		linux_prctl_set(kernel, exchange, IBPB_PR_INDIRECT_BRANCH, IBPB_PR_FORCE_DISABLE);
	else
		exchange->call.reason = "seccomp flags nobody in this mode";
}
