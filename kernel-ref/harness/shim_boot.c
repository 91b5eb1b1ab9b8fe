/* Stands in for start_kernel(), CPU hotplug and suspend, and reads the sysfs files. */
#include <linux/cpu.h>
#include <linux/init.h>
#include <linux/moduleparam.h>
#include <linux/sched/smt.h>

#include <asm/mmu_context.h>
#include <asm/pti.h>
#include <asm/spec-ctrl.h>
#include <asm/tlbflush.h>

#include "shim.h"

extern const struct obs_kernel_param options_start[], options_end[];
extern const struct kernel_param parameters_start[], parameters_end[];
extern initcall_entry_t initcalls_start[], initcalls_end[];

extern unsigned int threads_per_core IF_PRESENT(__max_threads_per_core);
extern int older_threads_per_core IF_PRESENT(smp_num_siblings);
extern void count_threads(unsigned int, unsigned int) IF_PRESENT(cpu_smt_set_num_threads);
extern void older_count_threads(void) IF_PRESENT(cpu_smt_check_topology);
extern void check_pti(void) IF_PRESENT(pti_check_boottime_disable);

void cpu_select_mitigations(void);
void save_processor_state(void);
void restore_processor_state(void);

bool shim_tracks_filters UNSAVED;
static bool has_smt UNSAVED;
static bool is_identified UNSAVED; /* from CPUID, and not told its features */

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
		LAST_LEAF = 7,
		ADDRESS_BITS = 46
	};

	boot_cpu_data.cpuid_level = LAST_LEAF;
	boot_cpu_data.x86_cache_bits = ADDRESS_BITS;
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
#ifdef X86_BUG_IBPB_NO_RET
		{ REF_IBPB_NO_RET, X86_BUG_IBPB_NO_RET },
#endif
#ifdef X86_FEATURE_AMD_IBRS_SAME_MODE
		{ REF_IBRS_SAME_MODE, X86_FEATURE_AMD_IBRS_SAME_MODE },
#endif
#ifdef X86_FEATURE_SRSO_BP_SPEC_REDUCE
		{ REF_SRSO_USER_KERNEL_NO, X86_FEATURE_SRSO_USER_KERNEL_NO },
		{ REF_BP_SPEC_REDUCE, X86_FEATURE_SRSO_BP_SPEC_REDUCE },
#endif
#ifdef X86_FEATURE_BTB_CTX_ISOLATION
		{ REF_BTB_ISOLATION, X86_FEATURE_BTB_CTX_ISOLATION },
#endif
#ifdef X86_BUG_BHI
		{ REF_BHI, X86_BUG_BHI },
#endif
#ifdef X86_BUG_ITS
		{ REF_ITS, X86_BUG_ITS },
#endif
		{ REF_SRSO_MICROCODE, X86_FEATURE_IBPB_BRTYPE },
		{ REF_L1TF, X86_BUG_L1TF },
		{ REF_MDS, X86_BUG_MDS },
		{ REF_V_SPEC_CTRL, X86_FEATURE_V_SPEC_CTRL },
		{ REF_SKYLAKE | REF_SKYLAKE_X | REF_ICELAKE_X, X86_FEATURE_MWAIT },
	};

	name_cpu(features);
	setup_force_cpu_cap(X86_FEATURE_NONSTOP_TSC);
	setup_force_cpu_cap(X86_FEATURE_ALWAYS);
	setup_force_cpu_cap(X86_FEATURE_LFENCE_RDTSC);
	setup_force_cpu_bug(X86_BUG_SPECTRE_V2);
#ifdef X86_BUG_SPECTRE_V2_USER
	setup_force_cpu_bug(X86_BUG_SPECTRE_V2_USER);
#endif
	setup_force_cpu_bug(X86_BUG_SPEC_STORE_BYPASS);
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (features & meanings[i].wanted)
			setup_force_cpu_cap(meanings[i].feature);
#ifdef X86_FEATURE_AUTOIBRS
	if ((features & (REF_EIBRS | REF_INTEL)) == REF_EIBRS)
		setup_force_cpu_cap(X86_FEATURE_AUTOIBRS);
#endif
}

/* do_early_param() and obsolete_checksetup() */
static int offer_option(char *name, char *value, const char *unused, void *early)
{
	for (const struct obs_kernel_param *option = options_start; option < options_end;
	     option++) {
		const size_t length = strlen(name);

		if (!option->setup_func || !option->early != !early ||
		    !parameqn(name, option->str, length))
			continue;
		if (!option->str[length])
			option->setup_func(value || early ? value : "");
		else if (!early && value && !strcmp(option->str + length, "="))
			option->setup_func(value);
	}
	return 0;
}

static void parse_options(bool early)
{
	static char words[REF_CMDLINE_SIZE] UNSAVED;

	memcpy(words, boot_command_line, sizeof(words));
	parse_args("options", words, parameters_start,
		   early ? 0 : parameters_end - parameters_start, -1, -1, (void *)early,
		   offer_option);
}

static void make_cpus(void)
{
	for (unsigned int cpu = 0; cpu < REF_CPUS; cpu++) {
		__per_cpu_offset[cpu] = cpu * REF_CPU_DISTANCE;
		per_cpu(this_cpu_off, cpu) = __per_cpu_offset[cpu];
		per_cpu(HOT(cpu_number), cpu) = cpu;
		/* No step is preempted. The top bit says that none is due. */
		per_cpu(PREEMPTION_COUNT, cpu) = PREEMPT_NEED_RESCHED | 1;
		cpumask_set_cpu(cpu, &__cpu_possible_mask);
	}
	cpumask_set_cpu(0, &__cpu_online_mask);
	init_mm.context.ctx_id = 1;
	shim_make_idle_tasks();
}

static void note_threads(void)
{
	if (&threads_per_core)
		threads_per_core = 1 + has_smt;
	if (&older_threads_per_core)
		older_threads_per_core = 1 + has_smt;
}

static void select_for_features(uint32_t features)
{
	describe_cpu(features);
	parse_options(true);
	parse_options(false);
	note_threads();
	if (count_threads)
		count_threads(1 + has_smt, 1 + has_smt);
	else
		older_count_threads();
	cpu_select_mitigations();
}

void ref_select(const struct ref_boot *boot)
{
	memcpy(boot_command_line, boot->cmdline, sizeof(boot->cmdline));
	is_identified = boot->processor.signature;
	has_smt = is_identified ? boot->processor.smt : boot->features & REF_SMT;
	shim_tracks_filters = boot->features & REF_TRACK_FILTERS;
	shim_is_alone = false;
	make_cpus();
	if (!is_identified) {
		select_for_features(boot->features);
		return;
	}
	early_cpu_init();
	parse_options(true);
	if (check_pti)
		check_pti();
	parse_options(false);
	note_threads();
	/* The boot rests here, since most outcomes have been seen before and need no more. */
	shim_jump(alternative_instructions, runner_leave);
	runner_call(arch_cpu_finalize_init);
}

static bool are_siblings(void)
{
	return has_smt && cpu_smt_control == CPU_SMT_ENABLED;
}

/* sched_cpu_activate() or its opposite, then arch_smt_update() */
void shim_set_smt(bool active)
{
	if (active && are_siblings())
		static_branch_enable(&sched_smt_present);
	else
		static_branch_disable(&sched_smt_present);
	cpu_bugs_smt_update();
}

static void identify_this_cpu(void)
{
	struct cpuinfo_x86 *info = this_cpu_ptr(&cpu_info);
	void (*const identify)(unsigned long) = (void *)identify_secondary_cpu;

	*info = boot_cpu_data;
	identify(__same_type(identify_secondary_cpu, void(unsigned int)) ? smp_processor_id()
									 : (unsigned long)info);
}

/* start_secondary(), and what the CPU that has asked for it does next */
void shim_cpu_online(void)
{
	runner_reset_cpu();
	initialize_tlbstate_and_flush();
	if (is_identified)
		identify_this_cpu();
	else
		x86_spec_ctrl_setup_ap();
	speculative_store_bypass_ht_init();
	cpumask_set_cpu(smp_processor_id(), &__cpu_online_mask);
	shim_set_smt(true);
}

static void end_smt(void *unused)
{
	shim_set_smt(false);
}

void shim_cpu_offline(void)
{
	if (!shim_is_alone) {
		cpumask_clear_cpu(smp_processor_id(), &__cpu_online_mask);
		switch_mm_irqs_off(NULL, &init_mm, NULL);
	}
	runner_expect_halt();
	runner_call(native_play_dead);
	if (!shim_is_alone)
		shim_on_cpu(0, end_smt, NULL);
}

void shim_suspend(void)
{
	save_processor_state();
	runner_reset_cpu();
	restore_processor_state();
	runner_repair_segments();
}

static void start_second_cpu(void *unused)
{
	shim_prepare_stacks();
	shim_cpu_online();
}

/* clang-format off */
#define FLAWS(each) \
	each(meltdown, "meltdown") each(spectre_v1, "spectre_v1") each(spectre_v2, "spectre_v2") \
	each(spec_store_bypass, "spec_store_bypass") each(l1tf, "l1tf") each(mds, "mds") \
	each(tsx_async_abort, "tsx_async_abort") each(srbds, "srbds") \
	each(mmio_stale_data, "mmio_stale_data") each(retbleed, "retbleed") \
	each(spec_rstack_overflow, "spec_rstack_overflow") each(gds, "gather_data_sampling") \
	each(reg_file_data_sampling, "reg_file_data_sampling") each(tsa, "tsa") \
	each(indirect_target_selection, "indirect_target_selection") each(vmscape, "vmscape") \
	each(itlb_multihit, "itlb_multihit")
#define DECLARE(flaw, file) \
	extern ssize_t show_##flaw(void *, void *, char *) IF_PRESENT(cpu_show_##flaw);
#define LIST(flaw, file) { file, show_##flaw },
FLAWS(DECLARE)
/* clang-format on */

static void read_sysfs(char *text, size_t size)
{
	static const struct {
		const char *name;
		ssize_t (*show)(void *device, void *attribute, char *page);
	} files[] = { FLAWS(LIST) };
	static char page[PAGE_SIZE] UNSAVED;

	for (size_t i = 0, used = 0; i < ARRAY_SIZE(files) && used < size; i++) {
		if (!files[i].show)
			continue;
		page[0] = '\0';
		files[i].show(NULL, NULL, page);
		used += snprintf(text + used, size - used, "%s:%.*s\n", files[i].name,
				 (int)strcspn(page, "\n"), page);
	}
}

void ref_start(struct ref_started *started)
{
	shim_apply_alternatives();
	shim_prepare_stacks();
	initialize_tlbstate_and_flush();
	if (is_identified)
		*this_cpu_ptr(&cpu_info) = boot_cpu_data;
	speculative_store_bypass_ht_init();
	if (are_siblings()) {
		runner_join_siblings();
		cpumask_set_cpu(0, topology_sibling_cpumask(1));
		cpumask_set_cpu(1, topology_sibling_cpumask(0));
	}
	shim_on_cpu(1, start_second_cpu, NULL);
	for (initcall_entry_t *entry = initcalls_start; entry < initcalls_end; entry++)
		initcall_from_entry(entry)();
	shim_start_kvm();
	shim_list_idle_states(started);
	started->siblings = are_siblings();
	started->jit_flush = shim_jit_flushes();
	BUILD_BUG_ON(sizeof(started->features) < sizeof(boot_cpu_data.x86_capability));
	memcpy(started->features, boot_cpu_data.x86_capability,
	       sizeof(boot_cpu_data.x86_capability));
	read_sysfs(started->sysfs, sizeof(started->sysfs));
}

uint64_t ref_spec_ctrl_cache(void)
{
	return this_cpu_read(x86_spec_ctrl_current);
}
