/*
 * Stands in for the parts of Linux around the files under test, and calls those files in the
 * order in which Linux does. It is compiled against the tree's own headers. A symbol that is
 * needed and not defined here fails by name when it is reached.
 */
#include <linux/cpu.h>
#include <linux/init.h>
#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/prctl.h>
#include <linux/sched.h>
#include <linux/sched/smt.h>
#include <linux/seccomp.h>
#include <linux/version.h>

#include <asm/bugs.h>
#include <asm/cmdline.h>
#include <asm/mmu_context.h>
#include <asm/spec-ctrl.h>
#include <asm/tlbflush.h>

#include "arch/x86/kernel/cpu/cpu.h"
#include "arch/x86/kernel/process.h"
#include "shim.h"

/* Variables of files that are not compiled. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
DEFINE_PER_CPU(struct task_struct *, current_task);
DEFINE_PER_CPU(int, cpu_number);
DEFINE_PER_CPU(int, __preempt_count);
#define HOT(name) name
#else
DEFINE_PER_CPU_ALIGNED(struct pcpu_hot, pcpu_hot);
asm(".globl const_pcpu_hot; .set const_pcpu_hot, pcpu_hot");
#define HOT(name) pcpu_hot.name
#endif
DEFINE_PER_CPU_ALIGNED(struct tlb_state, cpu_tlbstate) = { .loaded_mm = &init_mm, .next_asid = 1 };
DEFINE_PER_CPU_READ_MOSTLY(unsigned long, this_cpu_off);
/* Older kernels have it in smpboot.c. It shows no MWAIT, so a dead CPU halts. */
__weak DEFINE_PER_CPU_READ_MOSTLY(struct cpuinfo_x86, cpu_info);
DEFINE_STATIC_KEY_FALSE(sched_smt_present);
DEFINE_STATIC_KEY_FALSE(rdpmc_always_available_key);
DEFINE_STATIC_KEY_FALSE(rdpmc_never_available_key);
unsigned long __per_cpu_offset[NR_CPUS];
struct cpuinfo_x86 boot_cpu_data;
__u32 cpu_caps_set[NCAPINTS + NBUGINTS] __aligned(sizeof(unsigned long));
unsigned long phys_base;
enum cpuhp_smt_control cpu_smt_control;
bool static_key_initialized = true;
char boot_command_line[2048];
int arch_task_struct_size = sizeof(struct task_struct);
struct cpumask __cpu_online_mask;
struct mm_struct init_mm;

static DEFINE_PER_CPU(uint64_t, spec_ctrl_msr);
static bool track_filters;

/* These are saved one by one. */
static struct task_struct tasks[REF_TASKS] SAVED_APART;
static struct {
	struct mm_struct mm;
	unsigned long cpu_bitmap[BITS_TO_LONGS(NR_CPUS)];
} mms[REF_MMS] SAVED_APART;

extern uint64_t globals_start[], globals_end[];
extern struct alt_instr alternatives_start[], alternatives_end[];
extern const struct obs_kernel_param options_start[], options_end[];

/* One task runs at a time, so there is nothing to lock. */
void mutex_lock(struct mutex *lock)
{
}

void mutex_unlock(struct mutex *lock)
{
}

/* Every CPU starts from the one that has booted. */
void on_each_cpu_cond_mask(smp_cond_func_t condition, smp_call_func_t function, void *data,
			   bool wait, const struct cpumask *mask)
{
	if (!condition || condition(0, data))
		function(data);
}

/* GS selects a CPU's variables, as in the kernel. */
int smp_call_function_single(int cpu, smp_call_func_t function, void *data, int wait)
{
	const unsigned long caller = this_cpu_read(this_cpu_off);

	runner_set_gs(per_cpu_offset(cpu));
	function(data);
	runner_set_gs(caller);
	return 0;
}

unsigned int shim_add_cpu(void)
{
	static uint64_t variables[1 << 14] SAVED_APART;
	const unsigned int cpu = (smp_processor_id() + 1) % NR_CPUS;

	if (per_cpu_end - per_cpu_start > ARRAY_SIZE(variables))
		__builtin_trap();
	memcpy(variables, per_cpu_start, (per_cpu_end - per_cpu_start) * sizeof(*variables));
	__per_cpu_offset[cpu] = (unsigned long)variables - (unsigned long)per_cpu_start;
	per_cpu(this_cpu_off, cpu) = __per_cpu_offset[cpu];
	per_cpu(HOT(cpu_number), cpu) = cpu;
	return cpu;
}

bool cpu_smt_possible(void)
{
	return cpu_smt_control == CPU_SMT_ENABLED || cpu_smt_control == CPU_SMT_DISABLED;
}

/* CR4 holds nothing that bears on a barrier. */
void cr4_update_irqsoff(unsigned long set, unsigned long clear)
{
}

unsigned long cr4_read_shadow(void)
{
	return 0;
}

/* No task has an LDT. */
#ifdef CONFIG_MODIFY_LDT_SYSCALL
void switch_ldt(struct mm_struct *prev, struct mm_struct *next)
{
}
#endif

/* Only AutoIBRS needs it, for a bit in EFER. */
int msr_set_bit(u32 msr, u8 bit)
{
	return 0;
}

/* The CPU claims immunity to nothing, and its other bugs are not set. */
u64 x86_read_arch_cap_msr(void)
{
	return 0;
}

void setup_clear_cpu_cap(unsigned int feature)
{
	clear_bit(feature, (unsigned long *)boot_cpu_data.x86_capability);
}

static bool option_is(const char *name, const char *value)
{
	char found[32];

	return cmdline_find_option(boot_command_line, name, found, sizeof(found)) >= 0 &&
	       !strcmp(found, value);
}

bool cpu_mitigations_off(void)
{
	return option_is("mitigations", "off");
}

bool cpu_mitigations_auto_nosmt(void)
{
	return false;
}

/* From entry.S and retpoline.S. Untraining a return is no barrier, and is left out. */
asm(".pushsection .text\n"
    ".globl entry_ibpb, write_ibpb, __x86_return_thunk\n"
    ".globl entry_untrain_ret, srso_alias_untrain_ret\n"
    "entry_ibpb: write_ibpb: mov $0x49, %ecx; mov $1, %eax; xor %edx, %edx; wrmsr\n"
    "__x86_return_thunk: entry_untrain_ret: srso_alias_untrain_ret: ret\n"
    ".popsection");

uint64_t *ref_spec_ctrl_msr(void)
{
	return this_cpu_ptr(&spec_ctrl_msr);
}

uint64_t ref_spec_ctrl_cache(void)
{
	return this_cpu_read(x86_spec_ctrl_current);
}

/* Intel's model picks the idle states. Of AMD's Zen families, only the first has Retbleed. */
static void name_cpu(uint32_t features)
{
	enum {
		CORE = 6,
		ZEN_1_AND_2 = 0x17,
		ZEN_3_AND_4 = 0x19,
		SKYLAKE_MOBILE = 0x4e,
		SKYLAKE_SERVER = 0x55,
		ICELAKE_SERVER = 0x6a,
		LAST_LEAF = 7
	};

	boot_cpu_data.cpuid_level = LAST_LEAF;
	boot_cpu_data.x86_vendor = features & REF_INTEL ? X86_VENDOR_INTEL : X86_VENDOR_AMD;
	if (features & REF_INTEL)
		boot_cpu_data.x86 = CORE;
	else
		boot_cpu_data.x86 = features & REF_RETBLEED ? ZEN_1_AND_2 : ZEN_3_AND_4;
	if (features & REF_SKYLAKE)
		boot_cpu_data.x86_model = SKYLAKE_MOBILE;
	else if (features & REF_SKYLAKE_X)
		boot_cpu_data.x86_model = SKYLAKE_SERVER;
	else if (features & REF_ICELAKE_X)
		boot_cpu_data.x86_model = ICELAKE_SERVER;
}

static void describe_cpu(uint32_t features)
{
	static const struct {
		uint32_t wanted;
		unsigned int feature;
	} meanings[] = {
		{ REF_IBPB, X86_FEATURE_IBPB },
		{ REF_STIBP, X86_FEATURE_STIBP },
		{ REF_STIBP_ALWAYS_ON, X86_FEATURE_AMD_STIBP_ALWAYS_ON },
		{ REF_IBRS, X86_FEATURE_IBRS },
		{ REF_EIBRS, X86_FEATURE_IBRS_ENHANCED },
		{ REF_SSBD, X86_FEATURE_SSBD },
		{ REF_SSBD_IN_SPEC_CTRL, X86_FEATURE_SPEC_CTRL_SSBD },
		{ REF_STIBP | REF_IBRS | REF_SSBD_IN_SPEC_CTRL, X86_FEATURE_MSR_SPEC_CTRL },
		{ REF_RETBLEED, X86_BUG_RETBLEED },
		{ REF_PBRSB, X86_BUG_EIBRS_PBRSB },
		{ REF_SRSO, X86_BUG_SRSO },
#ifdef X86_BUG_VMSCAPE
		{ REF_VMSCAPE, X86_BUG_VMSCAPE },
#endif
		{ REF_V_SPEC_CTRL, X86_FEATURE_V_SPEC_CTRL },
		{ REF_SKYLAKE | REF_SKYLAKE_X | REF_ICELAKE_X, X86_FEATURE_MWAIT },
	};

	name_cpu(features);
	setup_force_cpu_cap(X86_FEATURE_NONSTOP_TSC);
	setup_force_cpu_cap(X86_FEATURE_ALWAYS);
	setup_force_cpu_cap(X86_FEATURE_LFENCE_RDTSC);
	setup_force_cpu_bug(X86_BUG_SPECTRE_V2);
	setup_force_cpu_bug(X86_BUG_SPEC_STORE_BYPASS);
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (features & meanings[i].wanted)
			setup_force_cpu_cap(meanings[i].feature);
	/* The microcode is up to date. */
	if ((features & REF_SRSO) && (features & REF_IBPB))
		setup_force_cpu_cap(X86_FEATURE_IBPB_BRTYPE);
#ifdef X86_FEATURE_AUTOIBRS
	if ((features & (REF_EIBRS | REF_INTEL)) == REF_EIBRS)
		setup_force_cpu_cap(X86_FEATURE_AUTOIBRS);
#endif
	if (!(features & REF_SMT))
		cpu_smt_control = CPU_SMT_NOT_SUPPORTED;
	else if (option_is("nosmt", "force"))
		cpu_smt_control = CPU_SMT_FORCE_DISABLED;
	else if (cmdline_find_option_bool(boot_command_line, "nosmt"))
		cpu_smt_control = CPU_SMT_DISABLED;
}

static void apply_early_options(void)
{
	char value[64];

	for (const struct obs_kernel_param *option = options_start; option < options_end;
	     option++) {
		if (!option->early)
			continue;
		if (cmdline_find_option(boot_command_line, option->str, value, sizeof(value)) >= 0)
			option->setup_func(value);
		else if (cmdline_find_option_bool(boot_command_line, option->str))
			option->setup_func(NULL);
	}
}

static bool alternative_applies(const struct alt_instr *alternative)
{
#ifdef ALT_FLAG_NOT
	const unsigned int feature = alternative->cpuid;
	const bool inverted = alternative->flags & ALT_FLAG_NOT;
#else
	const unsigned int feature = alternative->cpuid & ~ALTINSTR_FLAG_INV;
	const bool inverted = alternative->cpuid & ALTINSTR_FLAG_INV;
#endif

	return test_bit(feature, (unsigned long *)boot_cpu_data.x86_capability) != inverted;
}

/* The barrier is an ALTERNATIVE: until this has run, it is silently a row of NOPs. */
static void patch_text(void)
{
	enum {
		CALL = 0xe8,
		JUMP = 0xe9,
		NOP = 0x90,
		BRANCH_SIZE = 5
	};

	for (struct alt_instr *alternative = alternatives_start; alternative < alternatives_end;
	     alternative++) {
		u8 *site = (u8 *)&alternative->instr_offset + alternative->instr_offset;
		const u8 *replacement = (u8 *)&alternative->repl_offset + alternative->repl_offset;

		if (!alternative_applies(alternative))
			continue;
		memset(site, NOP, alternative->instrlen);
		memcpy(site, replacement, alternative->replacementlen);
		if (alternative->replacementlen == BRANCH_SIZE && (*site == CALL || *site == JUMP))
			*(s32 *)(site + 1) += replacement - site;
	}
}

static struct ref_memory memory(void *start, void *end)
{
	return (struct ref_memory){ start, (end - start) / sizeof(uint64_t) };
}

/* Another CPU's variables are not in memory, so reaching for them faults. */
static void become_cpu(unsigned int cpu)
{
	for (unsigned int other = 0; other < NR_CPUS; other++)
		__per_cpu_offset[other] = other == cpu ? 0 : 1UL << 46;
	this_cpu_write(HOT(cpu_number), cpu);
}

/* sched_cpu_activate() or its opposite, then arch_smt_update() */
static void set_smt(bool active)
{
	if (active && cpu_smt_control == CPU_SMT_ENABLED)
		static_branch_enable(&sched_smt_present);
	else
		static_branch_disable(&sched_smt_present);
	cpu_bugs_smt_update();
}

void ref_boot(uint32_t features, const char *cmdline, struct ref_layout *layout,
	      struct ref_choices *choices)
{
	memcpy(boot_command_line, cmdline, min(strlen(cmdline), sizeof(boot_command_line) - 1));
	track_filters = features & REF_TRACK_FILTERS;
	become_cpu(0);
	this_cpu_write(HOT(current_task), &tasks[REF_RUNNING]);
	init_mm.context.ctx_id = 1;
	for (unsigned int i = 0; i < REF_MMS; i++) {
		mms[i].mm.context.ctx_id = REF_CTX_ID_BASE + i;
		layout->mms[i] = memory(&mms[i], &mms[i + 1]);
	}
	for (unsigned int i = 0; i < REF_TASKS; i++)
		layout->tasks[i] = memory(&tasks[i], &tasks[i + 1]);

	describe_cpu(features);
	apply_early_options();
	cpu_select_mitigations();
	patch_text();
	set_smt(true);
	initialize_tlbstate_and_flush();
	shim_start_idle_driver(choices);
	shim_note_selections(choices);

	this_cpu_write(HOT(current_task), NULL);
	layout->per_cpu = memory(per_cpu_start, per_cpu_end);
	layout->globals = memory(globals_start, globals_end);
	layout->init_mm = &init_mm;
	layout->loaded_mm = this_cpu_ptr(&cpu_tlbstate.loaded_mm);
	layout->asids = this_cpu_ptr(&cpu_tlbstate.ctxs);
	layout->asids_size = sizeof(cpu_tlbstate.ctxs);
}

static struct mm_struct *mm_of(uint8_t number)
{
	return number ? &mms[number].mm : NULL;
}

/* context_switch(), then __switch_to() */
static void switch_task(struct task_struct *prev, struct task_struct *next)
{
	if (next->mm)
		switch_mm_irqs_off(prev->active_mm, next->mm, next);
	else
		enter_lazy_tlb(prev->active_mm, next);
	this_cpu_write(HOT(current_task), next);
	switch_to_extra(prev, next);
}

/* dup_task_struct() and dup_mm() */
static void copy_task(struct task_struct *parent, struct task_struct *child)
{
	struct mm_struct *mm = child->mm;

	arch_dup_task_struct(child, parent);
	if (!mm || !parent->mm || mm == parent->mm)
		return;

	const mm_context_t context = mm->context;

	memcpy(mm, parent->mm, sizeof(*mm));
	mm->context = context;
}

static unsigned long which_in_tree(uint32_t which)
{
#ifdef PR_SPEC_IBPB_MODE
	if (which == 3)
		return PR_SPEC_IBPB_MODE;
#endif
	return which;
}

static int32_t run(const struct ref_request *request, struct task_struct *task)
{
	struct mm_struct *old_mm = task->active_mm;

	switch (request->op) {
	case REF_SWITCH:
		switch_task(current, task);
		break;
	case REF_RELOAD_MM:
		switch_mm_irqs_off(NULL, &init_mm, NULL);
		switch_mm_irqs_off(NULL, task->mm, task);
		break;
	case REF_DROP:
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 9, 0)
		leave_mm(request->cpu);
#else
		leave_mm();
#endif
		break;
	case REF_FORK:
		copy_task(current, task);
		break;
	case REF_EXEC:
		task->mm = task->active_mm = mm_of(request->new_mm);
		activate_mm(old_mm, task->mm);
		break;
	case REF_NEW_IMAGE:
		arch_setup_new_exec();
		break;
	case REF_EXIT:
		task->mm = NULL;
		enter_lazy_tlb(old_mm, task);
		break;
	case REF_PRCTL_SET:
		return arch_prctl_spec_ctrl_set(task, which_in_tree(request->which),
						request->value);
	case REF_PRCTL_GET:
		return arch_prctl_spec_ctrl_get(task, which_in_tree(request->which));
	case REF_SECCOMP:
		if (track_filters)
			task->seccomp.mode = SECCOMP_MODE_FILTER;
		if (request->value)
			arch_seccomp_spec_mitigate(task);
		break;
	case REF_UPDATE_SPEC_CTRL:
		speculation_ctrl_update_current();
		break;
	case REF_BARRIER:
		indirect_branch_prediction_barrier();
		break;
	case REF_SET_SMT:
		set_smt(request->value);
		break;
	case REF_CPU_START:
		x86_spec_ctrl_setup_ap();
		break;
	case REF_KERNEL_ENTRY:
		shim_kernel_entry();
		break;
	case REF_USER_RETURN:
		shim_user_return();
		break;
	case REF_VCPU_LOAD:
		shim_vcpu_load(request->value);
		break;
	case REF_JIT_FLUSH:
		shim_jit_flush();
		break;
	case REF_CPU_OFFLINE:
		runner_until_halt(native_play_dead);
		break;
	case REF_IDLE:
		shim_idle(request->value);
		break;
	case REF_GUEST:
		shim_run_guest(request->value);
		break;
	}
	return 0;
}

static uint8_t tif_of(struct task_struct *task)
{
	return (test_tsk_thread_flag(task, TIF_SSBD) ? REF_TIF_SSBD : 0) |
#ifdef _TIF_SPEC_IB
	       (task_thread_info(task)->flags & _TIF_SPEC_IB ? REF_TIF_SPEC_IB : 0) |
#endif
	       (test_tsk_thread_flag(task, TIF_SPEC_FORCE_UPDATE) ? REF_TIF_FORCE_UPDATE : 0);
}

/* What the request itself says is put in place for the step, and taken out of the state again. */
void ref_step(const struct ref_request *request, struct ref_reply *reply)
{
	become_cpu(request->cpu);
	this_cpu_write(HOT(current_task), &tasks[REF_RUNNING]);
	for (unsigned int i = 0; i < REF_TASKS; i++) {
		tasks[i].mm = mm_of(request->task_mms[i]);
		tasks[i].active_mm = tasks[i].mm ?: this_cpu_read(cpu_tlbstate.loaded_mm);
	}
	reply->result = run(request, &tasks[request->subject]);
	/* Under legacy IBRS the return to user mode writes the cached value. */
	reply->spec_ctrl = boot_cpu_has(X86_FEATURE_KERNEL_IBRS)
				   ? this_cpu_read(x86_spec_ctrl_current)
				   : this_cpu_read(spec_ctrl_msr);
	for (unsigned int i = 0; i < REF_TASKS; i++) {
		reply->tifs[i] = tif_of(&tasks[i]);
		tasks[i].mm = tasks[i].active_mm = NULL;
	}
	this_cpu_write(HOT(current_task), NULL);
	become_cpu(0);
}
