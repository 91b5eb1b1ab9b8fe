/* The parts of the model of Linux, as they know each other. */
#pragma once

#include "models/selection.h"

/* For returning from a prctl. */
static inline int32_t answer(struct ibpb_call *call, int32_t result, const char *reason)
{
	call->reason = reason;
	return result;
}

/* linux.c */
void linux_step(const struct kernel *kernel, const struct step *step, struct exchange *exchange);

/* switch_cases.c */
void linux_tabulate_switches(struct kernel *kernel);

/* switch_mm.c */
void linux_switch_mm(const struct kernel *kernel, struct ibpb_call *call);
/* For a policy with the hook `enter`, this takes the place of the above. */
void linux_enter(const struct kernel *kernel, struct ibpb_call *call);

/* prctl.c */
int32_t linux_prctl_set(const struct kernel *kernel, struct exchange *exchange, uint64_t which,
			uint64_t value);
int32_t linux_prctl_get(const struct ibpb_call *call, uint64_t which);
void linux_seccomp(const struct kernel *kernel, struct exchange *exchange);

/* spec_ctrl.c */
void linux_refresh_tif(const struct kernel *kernel, struct ibpb_thread *thread);
void linux_tabulate_spec_ctrl(struct kernel *kernel);
void linux_update_spec_ctrl(const struct kernel *kernel, struct exchange *exchange);
/* Writes the MSR, and leaves the cache as it is. */
void linux_write_msr(struct exchange *exchange, uint32_t value);

/* entry.c */
void linux_kernel_entry(const struct kernel *kernel, struct exchange *exchange);
void linux_user_return(const struct kernel *kernel, struct exchange *exchange);

/* idle.c */
void linux_select_idle(struct kernel *kernel, const struct cmdline *cmdline,
		       const struct kernel_version *version, const struct hardware *hardware);
void linux_idle_enter(const struct kernel *kernel, struct exchange *exchange, uint64_t index);
void linux_idle_exit(struct exchange *exchange);
void linux_cpu_offline(const struct kernel *kernel, struct exchange *exchange);

/* kvm.c */
void linux_select_kvm(struct kernel *kernel, const struct selection *chosen);
void linux_vcpu_load(const struct kernel *kernel, struct exchange *exchange, uint32_t vcpu,
		     bool migrated);
void linux_vm_entry(const struct kernel *kernel, struct exchange *exchange, uint64_t guest_value);
void linux_vm_exit(const struct kernel *kernel, struct exchange *exchange);
void linux_nested_exit(const struct kernel *kernel, struct exchange *exchange);

/* jit.c */
void linux_jit_step(const struct kernel *kernel, const struct step *step,
		    struct exchange *exchange);

/* rfc_v2.c: PR_SPEC_IBPB_MODE as a prctl hook, and the bits that it sets. */
enum {
	NO_IBPB_ENTRY = IBPB_FIRST_OWN_FLAG,
	NO_IBPB_LEAVE = IBPB_FIRST_OWN_FLAG << 1,
};

int32_t ibpb_mode_set(struct ibpb_call *call, uint64_t which, uint64_t value);

/* Whether PR_SPEC_IBPB_MODE may go ahead (IBPB_PASS), or else its return code. */
int32_t ibpb_mode_check(struct ibpb_call *call, uint64_t value);
