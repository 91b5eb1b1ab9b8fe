/*
 * Stands in for KVM's ioctls and for the making of a vCPU. Loading it, running it, leaving a nested
 * guest and destroying it are the tree's own code, through the vendor's own operations.
 */
#include <linux/kvm_host.h>

#include "shim.h"
#include "svm/svm.h"
#include "vmx/vmx.h"
#include "x86.h"

extern struct kvm_x86_init_ops intel_ops IF_PRESENT(vt_init_ops);
extern struct kvm_x86_init_ops older_intel_ops IF_PRESENT(vmx_init_ops);
extern struct kvm_x86_init_ops amd_ops IF_PRESENT(svm_init_ops);
DECLARE_PER_CPU(struct list_head, loaded_vmcss_on_cpu);
void kvm_ops_update(struct kvm_x86_init_ops *ops);
int vcpu_enter_guest(struct kvm_vcpu *vcpu);
void vmx_vmexit(void);
typedef void leave_l2(struct kvm_vcpu *vcpu, u32 reason, u32 info, unsigned long qualification,
		      u32 length);
extern leave_l2 leave_vmx_l2 IF_PRESENT(__nested_vmx_vmexit);
extern leave_l2 older_leave_vmx_l2 IF_PRESENT(nested_vmx_vmexit);

const void *const ref_host_rip = vmx_vmexit;

/* The guests have no APIC in the kernel. */
DEFINE_STATIC_KEY_FALSE(kvm_has_noapic_vcpu);

/* The pages that the CPU would write are never written here, so a snapshot stays small. */
static struct guest {
	union {
		struct kvm_vcpu vcpu;
		struct vcpu_vmx vmx;
		struct vcpu_svm svm;
	};
	uint8_t controls[2][PAGE_SIZE] __aligned(PAGE_SIZE); /* VMCSs or VMCBs, of L1 and of L2 */
} guests[REF_VCPUS] SAVED_APART __aligned(PAGE_SIZE);

static union machine {
	struct kvm kvm;
	struct kvm_vmx vmx;
	struct kvm_svm svm;
} machines[REF_VCPUS] SAVED_APART;

static bool exists[REF_VCPUS] SAVED_APART;
static uint8_t scratch_pages[3][PAGE_SIZE] SAVED_APART __aligned(PAGE_SIZE);
static unsigned long intercepts[2 * PAGE_SIZE / sizeof(long)] SAVED_APART;

static bool has_vmx(void)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_INTEL;
}

/* The guest may write SPEC_CTRL without an exit, so the host has to read it back. */
static void pass_spec_ctrl_through(void)
{
	enum {
		VMX_WRITES = 0x800 * BITS_PER_BYTE
	};

	memset(intercepts, ~0, sizeof(intercepts));
	__clear_bit(has_vmx() ? VMX_WRITES + MSR_IA32_SPEC_CTRL : 2 * MSR_IA32_SPEC_CTRL + 1,
		    intercepts);
}

/* Older kernels keep the area's struct page. */
static void *host_save_area(void)
{
	if (__same_type(svm_data.save_area, struct page *))
		return pfn_to_page((unsigned long)scratch_pages[2] >> PAGE_SHIFT);
	return scratch_pages[2];
}

void shim_start_kvm(void)
{
	pass_spec_ctrl_through();
	kvm_ops_update(!has_vmx() ? &amd_ops : &intel_ops ?: &older_intel_ops);
	enable_apicv = enable_pml = false;
	static_branch_enable(&kvm_has_noapic_vcpu);
	for (unsigned int cpu = 0; cpu < REF_CPUS; cpu++) {
		INIT_LIST_HEAD(per_cpu_ptr(&loaded_vmcss_on_cpu, cpu));
		per_cpu(svm_data, cpu).save_area = host_save_area();
#ifdef HAVE_SVM_TSS
		per_cpu(svm_data, cpu).tss_desc = (void *)scratch_pages[2];
#endif
	}
}

/* A guest is offered SPEC_CTRL wherever the host has IBRS. */
#ifndef HAVE_GUEST_CPU_CAPS
STAND_IN(void *, kvm_find_cpuid_entry_index, struct kvm_vcpu *vcpu, u32 leaf, u32 index)
{
	static struct kvm_cpuid_entry2 leaf_7 = { .edx = 1U << X86_FEATURE_SPEC_CTRL % 32 };

	return leaf == 7 && !index && boot_cpu_has(X86_FEATURE_IBRS) ? &leaf_7 : NULL;
}
#endif

/* The page of L1's memory in which a nested guest's state is left. */
STAND_IN(int, __kvm_vcpu_map, struct kvm_vcpu *vcpu, gfn_t frame, struct kvm_host_map *map)
{
	map->hva = scratch_pages[0];
	return 0;
}

asm(".globl kvm_vcpu_map; .set kvm_vcpu_map, __kvm_vcpu_map");

static void make_vmx(struct guest *guest)
{
	struct vcpu_vmx *vmx = &guest->vmx;

	vmx->loaded_vmcs = &vmx->vmcs01;
	vmx->vmcs01.vmcs = (void *)guest->controls[0];
	vmx->nested.vmcs02.vmcs = (void *)guest->controls[1];
	vmx->vmcs01.cpu = vmx->nested.vmcs02.cpu = -1;
	vmx->vmcs01.msr_bitmap = vmx->nested.vmcs02.msr_bitmap = (void *)intercepts;
	vmx->vmcs01.controls_shadow.exec = CPU_BASED_USE_MSR_BITMAPS;
	vmx->nested.vmcs02.controls_shadow.exec = CPU_BASED_USE_MSR_BITMAPS;
	vmx->nested.cached_vmcs12 = (void *)scratch_pages[0];
}

static void make_svm(struct guest *guest, bool encrypted)
{
	struct vcpu_svm *svm = &guest->svm;

	svm->vmcb = svm->vmcb01.ptr = (void *)guest->controls[0];
	svm->nested.vmcb02.ptr = (void *)guest->controls[1];
	svm->current_vmcb = &svm->vmcb01;
	svm->msrpm = svm->nested.msrpm = (void *)intercepts;
	svm->vmcb->control.msrpm_base_pa = __pa(intercepts);
	svm->vmcb->control.exit_code = SVM_EXIT_INTR;
	INIT_LIST_HEAD(&svm->ir_list);
#ifdef CONFIG_KVM_AMD_SEV
	to_kvm_svm(guest->vcpu.kvm)->sev_info.active = encrypted;
	to_kvm_svm(guest->vcpu.kvm)->sev_info.es_active = encrypted;
#endif
}

static void make_guest(uint32_t index, bool encrypted)
{
	struct guest *guest = &guests[index];
	struct kvm_vcpu *vcpu = &guest->vcpu;

	if (exists[index])
		memset(guest, 0, sizeof(*guest));
	exists[index] = true;
	static_branch_enable(&kvm_has_noapic_vcpu); /* which destroying a vCPU has taken back */
	vcpu->kvm = &machines[index].kvm;
	vcpu->cpu = -1;
	vcpu->run = (void *)scratch_pages[1];
	vcpu->arch.mmu = &vcpu->arch.root_mmu;
	vcpu->arch.mp_state = KVM_MP_STATE_RUNNABLE;
	memset(&vcpu->arch.regs_avail, ~0, sizeof(vcpu->arch.regs_avail));
#ifdef HAVE_GUEST_CPU_CAPS
	if (boot_cpu_has(X86_FEATURE_IBRS))
		guest_cpu_cap_set(vcpu, X86_FEATURE_SPEC_CTRL);
#endif
	if (has_vmx())
		make_vmx(guest);
	else
		make_svm(guest, encrypted);
}

static struct guest *guest_at(uint32_t index)
{
	if (!exists[index])
		make_guest(index, false);
	return &guests[index];
}

static void load(void *guest)
{
	kvm_arch_vcpu_load(&((struct guest *)guest)->vcpu, smp_processor_id());
}

static void run(struct guest *guest, uint32_t spec_ctrl)
{
	if (spec_ctrl == REF_AS_HOST)
		spec_ctrl = ref_spec_ctrl_cache();
	if (has_vmx())
		guest->vmx.spec_ctrl = spec_ctrl;
	else
		guest->svm.spec_ctrl = spec_ctrl;
	/* A load asks for clocks and timers to be brought up to date. */
	guest->vcpu.requests = 0;
	vcpu_enter_guest(&guest->vcpu);
}

/* The vCPU is put where entering L2 would have left it. */
static void leave_nested_guest(struct guest *guest)
{
	guest->vcpu.arch.hflags |= HF_GUEST_MASK;
	if (has_vmx()) {
		guest->vmx.loaded_vmcs = &guest->vmx.nested.vmcs02;
		(leave_vmx_l2 ?: older_leave_vmx_l2)(&guest->vcpu, EXIT_REASON_CPUID, 0, 0, 2);
	} else {
		guest->svm.current_vmcb = &guest->svm.nested.vmcb02;
		guest->svm.vmcb = guest->svm.nested.vmcb02.ptr;
		nested_svm_vmexit(&guest->svm);
	}
}

static void write_pred_cmd(struct guest *guest)
{
	struct msr_data write = { .host_initiated = true,
				  .index = MSR_IA32_PRED_CMD,
				  .data = PRED_CMD_IBPB };

	kvm_x86_ops.set_msr(&guest->vcpu, &write);
}

void shim_kvm_act(const struct ref_action *action)
{
	struct guest *guest = guest_at(action->subject % REF_VCPUS);

	if (action->op == REF_VCPU_REPLACE) {
		kvm_arch_vcpu_destroy(&guest->vcpu);
		make_guest(action->subject % REF_VCPUS, action->value);
		return;
	}
	load(guest);
	if (action->op != REF_GUEST)
		runner_forget_counts();
	if (action->op == REF_NESTED_EXIT)
		leave_nested_guest(guest);
	if (action->op == REF_GUEST_BARRIER)
		write_pred_cmd(guest);
	if (action->op == REF_GUEST) {
		runner_guest_writes(action->which);
		run(guest, action->value);
	}
	kvm_arch_vcpu_put(&guest->vcpu);
}

/* No vCPU outlives a request, so a load first repeats the loads that have led to it. */
void shim_kvm_answer(const struct ref_request *request)
{
	struct guest *guest = guest_at(0);

	if (request->op == REF_GUEST) {
		guest->vcpu.cpu = smp_processor_id();
		run(guest, request->value);
		return;
	}
	if (request->op == REF_NESTED_EXIT || (request->value & (REF_WAS_HERE | REF_OTHER_HERE)))
		load(guest);
	if (request->op == REF_VCPU_LOAD && (request->value & REF_OTHER_HERE))
		load(guest_at(1));
	if (request->op == REF_VCPU_LOAD && (request->value & REF_MIGRATED))
		shim_on_cpu(1, load, guest);
	runner_forget_counts();
	if (request->op == REF_NESTED_EXIT)
		leave_nested_guest(guest);
	else
		load(guest);
}
