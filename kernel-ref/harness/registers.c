#include "registers.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

/* The MSRs that keep a value. Those from FIRST_OTHER on switch on mitigations of other flaws. */
enum kept {
	SPEC_CTRL,
	EFER,
	LS_CFG, /* one for both threads of a core */
	VIRT_SPEC_CTRL,
	FIRST_OTHER,
	KEPT = FIRST_OTHER + 5,
};

static const uint32_t numbers[KEPT] = {
	MSR_SPEC_CTRL, 0xc0000080, 0xc0011020, 0xc001011f, 0x122, /* TSX_CTRL */
	0x123,							  /* MCU_OPT_CTRL */
	0xc0011029,						  /* DE_CFG */
	0xc001102e,						  /* ZEN4_BP_CFG */
	0xc00110e3,						  /* ZEN2_SPECTRAL_CHICKEN */
};

/* Among the kernel's per-CPU variables, so that they are saved and restored with those. */
extern uint64_t ref_msrs[];

static struct ref_processor processor;
static uint32_t current_cpu;
static bool siblings;
static uint64_t own_fs_base;

/* It must not touch errno, which is out of reach while FS is lost. */
static void arch_prctl(uint64_t code, uint64_t argument)
{
	uint64_t number = SYS_arch_prctl;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(code), "S"(argument)
			 : "rcx", "r11", "memory");
}

void runner_use_cpu(uint32_t cpu)
{
	if (cpu == current_cpu)
		return;
	current_cpu = cpu;
	if (getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE)
		__asm__ volatile("wrgsbase %0" : : "r"(cpu * REF_CPU_DISTANCE) : "memory");
	else
		arch_prctl(ARCH_SET_GS, cpu * REF_CPU_DISTANCE);
}

void runner_repair_segments(void)
{
	arch_prctl(ARCH_SET_FS, own_fs_base);
	arch_prctl(ARCH_SET_GS, current_cpu * REF_CPU_DISTANCE);
}

void runner_join_siblings(void)
{
	siblings = true;
}

void registers_describe(const struct ref_processor *described)
{
	if (!own_fs_base)
		arch_prctl(ARCH_GET_FS, (uintptr_t)&own_fs_base);
	processor = *described;
	siblings = false;
	runner_use_cpu(0);
}

uint32_t registers_cpu(void)
{
	return current_cpu;
}

static uint64_t *kept_by(uint32_t cpu, enum kept which)
{
	const uint32_t owner = which == LS_CFG && siblings ? 0 : cpu;

	return (uint64_t *)((uintptr_t)&ref_msrs[which] + owner * REF_CPU_DISTANCE);
}

static uint64_t *find(uint32_t msr)
{
	for (enum kept which = 0; which < KEPT; which++)
		if (numbers[which] == msr)
			return kept_by(current_cpu, which);
	return NULL;
}

void runner_reset_cpu(void)
{
	for (enum kept which = 0; which < KEPT; which++)
		if (which != EFER && !(which == LS_CFG && siblings && current_cpu))
			*kept_by(current_cpu, which) = 0;
	*kept_by(current_cpu, EFER) = *kept_by(0, EFER);
}

uint64_t msr_read(uint32_t msr)
{
	enum {
		MICROCODE = 0x8b,
		PKG_CST_CONFIG_CONTROL = 0xe2,
		ARCH_CAPABILITIES = 0x10a,
		MISC_ENABLE = 0x1a0,
		NEWEST = 0x7fffffff,
		NO_PACKAGE_LIMIT = 7,
		FAST_STRINGS = 1,
	};
	const uint64_t *kept = find(msr);

	switch (msr) {
	case MICROCODE:
		return processor.amd ? NEWEST : (uint64_t)NEWEST << 32;
	case PKG_CST_CONFIG_CONTROL:
		/* Under a limit, intel_idle would shorten the figures of Skylake-X's C6. */
		return NO_PACKAGE_LIMIT;
	case ARCH_CAPABILITIES:
		return processor.arch_capabilities;
	case MISC_ENABLE:
		return FAST_STRINGS;
	default:
		return kept ? *kept : 0;
	}
}

void msr_write(uint32_t msr, uint64_t value)
{
	uint64_t *kept = find(msr);

	if (kept)
		*kept = value;
}

struct ref_controls registers_controls(uint32_t cpu)
{
	const uint64_t ssbd = 1 << 2;
	const uint64_t ls_cfg_ssbd = 1ULL << 10 | 1ULL << 54; /* of families 17h and 15h */
	struct ref_controls controls = {
		.spec_ctrl = (uint16_t)*kept_by(cpu, SPEC_CTRL),
		.ssbd = ((*kept_by(cpu, SPEC_CTRL) | *kept_by(cpu, VIRT_SPEC_CTRL)) & ssbd) ||
			(*kept_by(cpu, LS_CFG) & ls_cfg_ssbd),
		.auto_ibrs = *kept_by(cpu, EFER) >> 21 & 1,
	};
	uint64_t hash = 0;

	for (enum kept which = FIRST_OTHER; which < KEPT; which++)
		hash = mix(hash, *kept_by(cpu, which));
	controls.others = (uint32_t)(hash >> 32);
	return controls;
}

struct leaf {
	uint32_t eax, ebx, ecx, edx;
};

/* Besides what bears on speculation, a CPU has only what the kernel cannot boot without. */
static struct leaf leaf_of(uint32_t number, uint32_t index)
{
	enum {
		BASIC_FEATURES = 0x078bfbff,
		HYPER_THREADS = 1 << 28,
		MWAIT_AVX_RDRAND = 1 << 3 | 1 << 26 | 1 << 28 | 1 << 30,
		VMX = 1 << 5,
		RTM = 1 << 11,
		SVM = 1 << 2,
		SYSCALL_NX_LONG_MODE = 0x20100800,
		INVARIANT_TSC = 1 << 8,
		ADDRESS_BITS = 48 << 8 | 46,
		CACHE_LINE = 8 << 8,
		INSTRUCTION_CACHE = 64 << 24 | 4 << 16 | 64, /* KiB, ways, bytes in a line */
		WAKES_ON_MASKED = 3,
		TWO_SUBSTATES_EACH = 0x22222220,
	};
	const char *vendor = processor.amd ? "AuthenticAMD" : "GenuineIntel";
	struct leaf leaf = { 0 };

	switch (number) {
	case 0:
		leaf.eax = 7;
		memcpy(&leaf.ebx, vendor, 4);
		memcpy(&leaf.edx, vendor + 4, 4);
		memcpy(&leaf.ecx, vendor + 8, 4);
		return leaf;
	case 1:
		return (struct leaf){ processor.signature, CACHE_LINE | (1U + processor.smt) << 16,
				      MWAIT_AVX_RDRAND | (processor.amd ? 0U : VMX) |
					      (uint32_t)processor.in_guest << 31,
				      BASIC_FEATURES | (processor.smt ? HYPER_THREADS : 0U) };
	case 5:
		return (struct leaf){ .ecx = WAKES_ON_MASKED, .edx = TWO_SUBSTATES_EACH };
	case 7:
		if (index == 0)
			return (struct leaf){ 2, processor.tsx ? RTM : 0, 0, processor.leaf_7_edx };
		return (struct leaf){ .edx = index == 2 ? processor.leaf_7_2_edx : 0 };
	case 0x80000000:
		return (struct leaf){ .eax = processor.amd ? 0x80000021 : 0x80000008 };
	case 0x80000001:
		return (struct leaf){ .ecx = processor.amd ? SVM : 0, .edx = SYSCALL_NX_LONG_MODE };
	case 0x80000005:
		return (struct leaf){ .edx = INSTRUCTION_CACHE };
	case 0x80000007:
		return (struct leaf){ .edx = INVARIANT_TSC };
	case 0x80000008:
		return (struct leaf){ .eax = ADDRESS_BITS, .ebx = processor.leaf_80000008_ebx };
	case 0x8000000a:
		return (struct leaf){ .edx = processor.leaf_8000000a_edx };
	case 0x80000021:
		return (struct leaf){ .eax = processor.leaf_80000021_eax,
				      .ecx = processor.leaf_80000021_ecx };
	default:
		return leaf;
	}
}

void registers_cpuid(greg_t *registers)
{
	const struct leaf leaf =
		leaf_of((uint32_t)registers[REG_RAX], (uint32_t)registers[REG_RCX]);

	registers[REG_RAX] = leaf.eax;
	registers[REG_RBX] = leaf.ebx;
	registers[REG_RCX] = leaf.ecx;
	registers[REG_RDX] = leaf.edx;
}
