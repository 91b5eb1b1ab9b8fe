/* The parts of the model of Linux, as they know each other. */
#pragma once

#include "models/models.h"

/* For returning from a prctl. */
static inline int32_t answer(struct ibpb_call *call, int32_t result, const char *reason)
{
	call->reason = reason;
	return result;
}

/* linux.c */
void linux_step(const struct kernel *kernel, const struct step *step, struct exchange *exchange);

/* switch_mm.c */
void linux_switch_mm(const struct kernel *kernel, struct ibpb_call *call);

/* prctl.c */
int32_t linux_prctl_set(const struct kernel *kernel, struct exchange *exchange, uint64_t which,
			uint64_t value);
int32_t linux_prctl_get(const struct ibpb_call *call, uint64_t which);
void linux_seccomp(const struct kernel *kernel, struct exchange *exchange);

/* spec_ctrl.c */
void linux_refresh_tif(const struct kernel *kernel, struct ibpb_thread *thread);
void linux_tabulate_spec_ctrl(struct kernel *kernel);
void linux_update_spec_ctrl(const struct kernel *kernel, struct exchange *exchange);

/* rfc_v2.c: whether PR_SPEC_IBPB_MODE may go ahead (IBPB_PASS), or else its return code. */
int32_t ibpb_mode_check(struct ibpb_call *call, uint64_t value);
