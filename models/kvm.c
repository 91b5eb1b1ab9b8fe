/* Into and out of a guest: vmx.c, svm.c and their vmenter.S in arch/x86/kvm. */
#include "models/linux.h"

/* spectre_v2_select_rsb_mitigation(), unless a variant is asked for. */
static enum exit_rsb select_exit_rsb(const struct kernel *kernel, const struct cmdline *cmdline,
				     const struct kernel_version *version,
				     const struct hardware *hardware, bool exit_barrier)
{
	static const enum boot_value variants[] = { [EXIT_RSB_NONE] = ASK_OFF,
						    [EXIT_RSB_CALL] = ASK_CALL,
						    [EXIT_RSB_FILL] = ASK_FILL,
						    [EXIT_RSB_WRMSR] = ASK_WRMSR };
	const enum ibpb_kernel_mode mode = kernel->config.kernel_mode;
	const bool eibrs = mode >= IBPB_KERNEL_EIBRS;
	/* X86_FEATURE_RETPOLINE, which the LFENCE forms set too. */
	const bool thunks = kernel->retpolines || mode == IBPB_KERNEL_LFENCE ||
			    (eibrs && cmdline->asks[BOOT_SPECTRE_V2] == ASK_EIBRS_LFENCE);

	if (eibrs && hardware->intel && hardware->pbrsb) {
		for (uint32_t i = 0; i < G_N_ELEMENTS(variants); i++)
			if (cmdline->asks[BOOT_PBRSB] == variants[i])
				return i;
		if (version->return_mitigations)
			return EXIT_RSB_CALL;
	}
	if (!version->return_mitigations || (!hardware->intel && version->old_svm_exit))
		return thunks ? EXIT_RSB_FILL : EXIT_RSB_NONE;
	return mode == IBPB_KERNEL_OFF || eibrs || exit_barrier ? EXIT_RSB_NONE : EXIT_RSB_FILL;
}

/* The barriers at load and for VMSCAPE need USE_IBPB, so spectre_v2_user=off removes both. */
void linux_select_kvm(struct kernel *kernel, const struct cmdline *cmdline,
		      const struct kernel_version *version, const struct hardware *hardware,
		      const struct return_barriers *returns)
{
	const bool use_ibpb = kernel->config.ibpb != IBPB_SCOPE_NONE;
	const bool svm_exit_barrier = !hardware->intel && returns->at_vm_exit;
	const bool vmscape = version->vmscape && cmdline->asks[BOOT_VMSCAPE] != ASK_OFF &&
			     (hardware->vmscape || cmdline->asks[BOOT_VMSCAPE] == ASK_FORCE);

	kernel->kvm = (struct kvm_rules){
		.vmx = hardware->intel,
		.swaps_spec_ctrl = !hardware->v_spec_ctrl && kernel->has_spec_ctrl,
		.load_barrier = use_ibpb && !svm_exit_barrier,
		.user_return_barrier = use_ibpb && vmscape && !returns->replace_vmscape,
		.exit_barriers = svm_exit_barrier,
		.exit_rsb =
			select_exit_rsb(kernel, cmdline, version, hardware, returns->at_vm_exit),
	};
	if (svm_exit_barrier && returns->at_entry && version->old_svm_exit)
		kernel->kvm.exit_barriers++;
}

/* It ignores threads' flags. VMX forgets a vCPU that leaves for another CPU, and SVM does not. */
void linux_vcpu_load(const struct kernel *kernel, struct exchange *exchange, uint32_t vcpu,
		     bool migrated)
{
	struct ibpb_call *call = &exchange->call;
	const bool another = exchange->host->vcpu != vcpu || (migrated && kernel->kvm.vmx);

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
