/* Into and out of a guest: vmx.c, svm.c and their vmenter.S in arch/x86/kvm. */
#include "models/linux.h"

/* spectre_v2_select_rsb_mitigation(), unless a variant is asked for. */
static enum exit_rsb select_exit_rsb(const struct selection *chosen)
{
	static const enum boot_value variants[] = { [EXIT_RSB_NONE] = ASK_OFF,
						    [EXIT_RSB_CALL] = ASK_CALL,
						    [EXIT_RSB_FILL] = ASK_FILL,
						    [EXIT_RSB_WRMSR] = ASK_WRMSR };
	const struct kernel_version *version = chosen->version;
	const struct hardware *hardware = &chosen->hardware;
	const enum ibpb_kernel_mode mode = chosen->config.kernel_mode;
	const bool eibrs = mode >= IBPB_KERNEL_EIBRS;
	/* X86_FEATURE_RETPOLINE, which the LFENCE forms set too. */
	const bool thunks =
		uses_retpolines(mode) || mode == IBPB_KERNEL_LFENCE || chosen->eibrs_lfence;

	if (eibrs && hardware->intel && hardware->pbrsb) {
		for (uint32_t i = 0; i < G_N_ELEMENTS(variants); i++)
			if (chosen->cmdline.asks[BOOT_PBRSB] == variants[i])
				return i;
		if (version->return_mitigations)
			return EXIT_RSB_CALL;
	}
	if (!version->return_mitigations || (!hardware->intel && version->old_svm_exit))
		return thunks ? EXIT_RSB_FILL : EXIT_RSB_NONE;
	return mode == IBPB_KERNEL_OFF || eibrs || chosen->exit_barrier ? EXIT_RSB_NONE
									: EXIT_RSB_FILL;
}

/*
 * Before write_ibpb(), the barriers outside the assembly needed USE_IBPB, which only a user mode
 * sets. Since then only the one at vCPU load depends on that mode.
 */
void linux_select_kvm(struct kernel *kernel, const struct selection *chosen)
{
	const struct hardware *hardware = &chosen->hardware;
	const bool shared_rules = chosen->version->write_ibpb;
	const bool user_mode = kernel->config.ibpb != IBPB_SCOPE_NONE;
	const bool can_flush = shared_rules ? hardware->ibpb : user_mode;
	const bool svm_exit_barrier = !hardware->intel && chosen->exit_barrier;

	kernel->kvm = (struct kvm_rules){
		.vmx = hardware->intel,
		.swaps_spec_ctrl = !hardware->v_spec_ctrl && kernel->has_spec_ctrl,
		.needs_user_mode = !shared_rules,
		.load_barrier = user_mode && (shared_rules || !svm_exit_barrier),
		.forgets_migrants = hardware->intel && !shared_rules,
		.nested_barrier = can_flush && chosen->version->nested_barrier &&
				  (hardware->intel || (shared_rules && !hardware->ibrs_same_mode)),
		.user_return_barrier = can_flush && chosen->vmscape == VMSCAPE_IBPB_TO_USER,
		.exit_barriers = svm_exit_barrier,
		.exit_rsb = select_exit_rsb(chosen),
	};
	if (svm_exit_barrier && chosen->entry_barrier && chosen->version->old_svm_exit)
		kernel->kvm.exit_barriers++;
}

/* It ignores threads' flags. */
void linux_vcpu_load(const struct kernel *kernel, struct exchange *exchange, uint32_t vcpu,
		     bool migrated)
{
	struct ibpb_call *call = &exchange->call;
	const bool another =
		exchange->host->vcpu != vcpu || (migrated && kernel->kvm.forgets_migrants);

	exchange->host->vcpu = vcpu;
	call->barrier = another && kernel->kvm.load_barrier;
	if (!kernel->kvm.load_barrier)
		call->reason = "this kernel issues no barrier at vCPU load";
	else
		call->reason = another ? "the CPU's record names another vCPU, or none"
				       : "the CPU's record already names this vCPU";
}

void linux_vm_entry(const struct kernel *kernel, struct exchange *exchange, uint64_t guest_value)
{
	if (kernel->kvm.swaps_spec_ctrl && guest_value != GUEST_AS_HOST &&
	    guest_value != exchange->call.cpu->spec_ctrl)
		linux_write_msr(exchange, (uint32_t)guest_value);
}

/* vmx_spec_ctrl_restore_host(): legacy IBRS must be written anew, even if it is set. */
void linux_vm_exit(const struct kernel *kernel, struct exchange *exchange)
{
	const struct kvm_rules *kvm = &kernel->kvm;

	exchange->extras[EXTRA_RSB_FILL] = kvm->exit_rsb == EXIT_RSB_FILL;
	exchange->extras[EXTRA_RSB_CALL] = kvm->exit_rsb == EXIT_RSB_CALL;
	if (exchange->host->msr_differs || kvm->exit_rsb == EXIT_RSB_WRMSR ||
	    kernel->config.kernel_mode == IBPB_KERNEL_IBRS)
		linux_write_msr(exchange, exchange->call.cpu->spec_ctrl);
	exchange->host->ibpb_exit_to_user = kvm->user_return_barrier;
	exchange->call.barrier = kvm->exit_barriers > 0;
	exchange->extras[EXTRA_BARRIER] = kvm->exit_barriers > 1;
	if (exchange->call.barrier)
		exchange->call.reason = "the kernel is booted to flush at every VM exit";
}

/*
 * A guest that has set IBRS relies on it against its own guests, but to the CPU both run in the
 * same mode. The guest is taken to have been offered SPEC_CTRL, without which there is no barrier.
 */
void linux_nested_exit(const struct kernel *kernel, struct exchange *exchange)
{
	exchange->call.barrier = kernel->kvm.nested_barrier;
	exchange->call.reason =
		exchange->call.barrier
			? "a guest's IBRS does not keep its own guests from it"
			: "this kernel issues no barrier at a nested guest's exit here";
}
