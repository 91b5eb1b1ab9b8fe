/*
 * Stands in for KVM around vmx.c and the two vmenter.S. No vCPU outlives a step: each step makes
 * its own, and a load first repeats the loads that have led to it.
 */
#include <linux/kvm_host.h>

#include <asm/cpu_entry_area.h>

#include "shim.h"
#include "svm/svm.h"
#include "vmx/vmx.h"

DECLARE_PER_CPU(struct list_head, loaded_vmcss_on_cpu);
DEFINE_PER_CPU(struct svm_cpu_data, svm_data);
DEFINE_STATIC_KEY_FALSE(enable_evmcs); /* the host is no guest of Hyper-V */

void vmx_vmexit(void);
const void *const ref_host_rip = vmx_vmexit;

static struct guest {
	struct vcpu_vmx vmx;
	struct vmcs vmcs;
	struct vcpu_svm svm;
} guests[2] SAVED_APART;

/* Only addresses within it are taken, to be written to the VMCS. */
struct cpu_entry_area *get_cpu_entry_area(int cpu)
{
	return NULL;
}

static bool has_vmx(void)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_INTEL;
}

static void make_guests(void)
{
	memset(guests, 0, sizeof(guests));
	for (struct guest *guest = guests; guest < guests + ARRAY_SIZE(guests); guest++) {
		guest->vmx.vmcs01.vmcs = &guest->vmcs;
		guest->vmx.vmcs01.cpu = -1;
		guest->vmx.loaded_vmcs = &guest->vmx.vmcs01;
		guest->svm.current_vmcb = &guest->svm.vmcb01;
	}
}

static void load(void *guest)
{
	vmx_vcpu_load_vmcs(&((struct guest *)guest)->vmx.vcpu, smp_processor_id(), NULL);
}

void shim_vcpu_load(uint32_t past)
{
	/* svm_vcpu_load(), for svm.c is not compiled. */
	if (!has_vmx()) {
		if (!(past & REF_WAS_HERE) && !boot_cpu_has(X86_FEATURE_IBPB_ON_VMEXIT))
			indirect_branch_prediction_barrier();
		return;
	}

	const unsigned int elsewhere = shim_add_cpu();

	INIT_LIST_HEAD(this_cpu_ptr(&loaded_vmcss_on_cpu));
	INIT_LIST_HEAD(per_cpu_ptr(&loaded_vmcss_on_cpu, elsewhere));
	make_guests();
	if (past & (REF_WAS_HERE | REF_OTHER_HERE))
		load(&guests[0]);
	if (past & REF_OTHER_HERE)
		load(&guests[1]);
	if (past & REF_MIGRATED)
		smp_call_function_single(elsewhere, load, &guests[0], true);
	runner_forget_counts();
	load(&guests[0]);
}

/* The guest may write SPEC_CTRL without an exit, so the host has to read it back. */
static void enter_guest(void)
{
	struct vcpu_vmx *vmx = &guests[0].vmx;

	if (has_vmx())
		__vmx_vcpu_run(vmx, vmx->vcpu.arch.regs, VMX_RUN_SAVE_SPEC_CTRL);
	else
		__svm_vcpu_run(&guests[0].svm, false);
}

void shim_run_guest(uint32_t spec_ctrl)
{
	make_guests();
	guests[0].vmx.spec_ctrl = guests[0].svm.spec_ctrl =
		spec_ctrl == REF_AS_HOST ? ref_spec_ctrl_cache() : spec_ctrl;
	runner_count_calls(enter_guest);
	/* vcpu_enter_guest(), for x86.c is not compiled. */
#ifdef X86_FEATURE_IBPB_EXIT_TO_USER
	if (boot_cpu_has(X86_FEATURE_IBPB_EXIT_TO_USER))
		this_cpu_write(x86_ibpb_exit_to_user, true);
#endif
}
