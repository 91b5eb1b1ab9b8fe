#include "kernel-ref/review/machine/processors.h"

#include <string.h>

/* The bits, by the names of Linux's cpufeatures.h and msr-index.h. */
#define BIT(number) (1ULL << (number))

/* CPUID leaf 7, EDX; and leaf 7.2, EDX. */
#define SRBDS_CTRL BIT(9)
#define MD_CLEAR BIT(10)
#define SPEC_CTRL BIT(26)
#define INTEL_STIBP BIT(27)
#define FLUSH_L1D BIT(28)
#define ARCH_CAPABILITIES BIT(29)
#define SPEC_CTRL_SSBD BIT(31)
#define RRSBA_CTRL BIT(2)
#define BHI_CTRL BIT(4)

/* ARCH_CAPABILITIES */
#define RDCL_NO BIT(0)
#define IBRS_ALL BIT(1)
#define RSBA BIT(2)
#define SKIP_VMENTRY_L1DFLUSH BIT(3)
#define MDS_NO BIT(5)
#define PSCHANGE_MC_NO BIT(6)
#define TSX_CTRL_MSR BIT(7)
#define TAA_NO BIT(8)
#define NO_STALE_MMIO (BIT(13) | BIT(14) | BIT(15))
#define FB_CLEAR BIT(17)
#define RRSBA BIT(19)
#define PBRSB_NO BIT(24)
#define GDS_CTRL BIT(25)
#define RFDS_CLEAR BIT(28)

/* CPUID leaf 8000_0008h, EBX; 8000_000Ah, EDX; 8000_0021h, EAX. */
#define AMD_IBPB BIT(12)
#define AMD_IBRS BIT(14)
#define AMD_STIBP BIT(15)
#define STIBP_ALWAYS_ON BIT(17)
#define IBRS_SAME_MODE BIT(19)
#define AMD_SSBD BIT(24)
#define VIRT_SSBD BIT(25)
#define BTC_NO BIT(29)
#define IBPB_RET BIT(30)
#define V_SPEC_CTRL BIT(20)
#define VERW_CLEAR BIT(5)
#define AUTOIBRS BIT(8)
#define SBPB (BIT(27) | BIT(28)) /* with IBPB_BRTYPE */
#define SRSO_USER_KERNEL_NO BIT(30)
#define BP_SPEC_REDUCE BIT(31)

#define INTEL (MD_CLEAR | SPEC_CTRL | INTEL_STIBP | FLUSH_L1D | SPEC_CTRL_SSBD)
#define WITH_CAPABILITIES(bits) .leaf_7_edx = INTEL | ARCH_CAPABILITIES, .arch_capabilities = (bits)
#define EIBRS (RDCL_NO | IBRS_ALL | SKIP_VMENTRY_L1DFLUSH | MDS_NO)
#define GOLDEN_COVE (EIBRS | PSCHANGE_MC_NO | TAA_NO | NO_STALE_MMIO | RRSBA)
#define ZEN_2 (AMD_IBPB | AMD_STIBP | IBRS_SAME_MODE | AMD_SSBD)
#define ZEN_3 (ZEN_2 | AMD_IBRS | STIBP_ALWAYS_ON | BTC_NO)
#define EPYC .amd = true, .smt = true, .leaf_8000000a_edx = V_SPEC_CTRL

/*
 * The signatures are those of real parts. The bits are what such a part has with current
 * microcode, as far as Linux's tables and the makers' guidance tell. They are not dumps.
 */
/* clang-format off */
const struct processor processors[PROCESSORS] = {
	{ "skylake-server", { .signature = 0x50654, .smt = true, .tsx = true,
		WITH_CAPABILITIES(RSBA | GDS_CTRL) } },
	{ "ice-lake-server", { .signature = 0x606a6, .smt = true, .tsx = true,
		WITH_CAPABILITIES(EIBRS | PSCHANGE_MC_NO | TSX_CTRL_MSR | TAA_NO | FB_CLEAR | GDS_CTRL) } },
	{ "zen2", { .signature = 0x830f10, .amd = true, .smt = true, .leaf_80000008_ebx = ZEN_2 } },
	{ "zen3", { .signature = 0xa00f11, EPYC, .leaf_80000008_ebx = ZEN_3,
		.leaf_80000021_eax = SBPB | VERW_CLEAR } },
	{ "zen4", { .signature = 0xa10f11, EPYC, .leaf_80000008_ebx = ZEN_3 | IBPB_RET,
		.leaf_80000021_eax = SBPB | VERW_CLEAR | AUTOIBRS } },
	{ "sapphire-rapids", { .signature = 0x806f8, .smt = true, .tsx = true,
		.leaf_7_2_edx = RRSBA_CTRL | BHI_CTRL, WITH_CAPABILITIES(GOLDEN_COVE | TSX_CTRL_MSR) } },
	{ "haswell", { .signature = 0x306c3, .smt = true, .leaf_7_edx = INTEL | SRBDS_CTRL } },
	{ "skylake", { .signature = 0x506e3, .smt = true, .leaf_7_edx = INTEL | SRBDS_CTRL } },
	{ "cascade-lake", { .signature = 0x50657, .smt = true, .tsx = true,
		WITH_CAPABILITIES(EIBRS | TSX_CTRL_MSR | FB_CLEAR | RRSBA | GDS_CTRL) } },
	{ "alder-lake", { .signature = 0x90672, .smt = true, .leaf_7_2_edx = RRSBA_CTRL | BHI_CTRL,
		WITH_CAPABILITIES(GOLDEN_COVE | RFDS_CLEAR) } },
	{ "arrow-lake", { .signature = 0xc0662, .leaf_7_2_edx = RRSBA_CTRL | BHI_CTRL,
		WITH_CAPABILITIES(GOLDEN_COVE | PBRSB_NO) } },
	{ "zen", { .signature = 0x800f12, .amd = true, .smt = true, .leaf_80000008_ebx = AMD_IBPB } },
	{ "zen5-server", { .signature = 0xb00f21, EPYC, .leaf_80000008_ebx = ZEN_3 | IBPB_RET,
		.leaf_80000021_eax = SBPB | AUTOIBRS | SRSO_USER_KERNEL_NO | BP_SPEC_REDUCE } },
	{ "zen5", { .signature = 0xb40f40, EPYC, .leaf_80000008_ebx = ZEN_3 | IBPB_RET,
		.leaf_80000021_eax = SBPB | AUTOIBRS | SRSO_USER_KERNEL_NO } },
	{ "excavator", { .signature = 0x670f00, .amd = true, .leaf_80000008_ebx = AMD_IBPB } },
	{ "zen-guest", { .signature = 0x800f12, .amd = true, .smt = true, .in_guest = true,
		.leaf_80000008_ebx = AMD_IBPB | VIRT_SSBD } },
	{ "skylake-old-microcode", { .signature = 0x506e3, .smt = true } },
};
/* clang-format on */

const struct processor *processor_named(const char *name, GError **error)
{
	const char *names[PROCESSORS + 1] = { NULL };
	guint index;

	for (size_t i = 0; i < PROCESSORS; i++)
		names[i] = processors[i].name;
	return choose("CPU", name, names, &index, error) ? &processors[index] : NULL;
}

bool processor_has_ibpb(const struct processor *processor)
{
	return (processor->identity.leaf_7_edx & SPEC_CTRL) ||
	       (processor->identity.leaf_80000008_ebx & AMD_IBPB);
}

bool processor_has_stibp(const struct processor *processor)
{
	return (processor->identity.leaf_7_edx & INTEL_STIBP) ||
	       (processor->identity.leaf_80000008_ebx & AMD_STIBP);
}

bool processor_ibpb_spares_returns(const struct processor *processor)
{
	return (processor->identity.leaf_80000008_ebx & (AMD_IBPB | IBPB_RET)) == AMD_IBPB;
}

bool processor_mixes_nested_guests(const struct processor *processor)
{
	return (processor->identity.leaf_7_edx & SPEC_CTRL) ||
	       (processor->identity.leaf_80000008_ebx & (AMD_IBRS | IBRS_SAME_MODE)) == AMD_IBRS;
}

bool processor_swaps_spec_ctrl(const struct processor *processor)
{
	return processor->identity.leaf_8000000a_edx & V_SPEC_CTRL;
}

/* clang-format off */
static const char *const paired_options[] = {
	"spectre_v2_user=on", "spectre_v2_user=off", "spectre_v2_user=seccomp",
	"spectre_v2_user=prctl", "spectre_v2_user=prctl,ibpb", "spectre_v2_user=seccomp,ibpb",
	"spectre_v2=on", "spectre_v2=off", "spectre_v2=retpoline", "spectre_v2=ibrs",
	"spectre_v2=eibrs,retpoline",
	"retbleed=off", "retbleed=ibpb", "retbleed=unret", "retbleed=stuff",
	"spec_rstack_overflow=off", "spec_rstack_overflow=ibpb", "spec_rstack_overflow=ibpb-vmexit",
	"spec_store_bypass_disable=on", "spec_store_bypass_disable=seccomp",
	"vmscape=off", "vmscape=force", "nosmt", "mitigations=off",
	"mitigations=auto,no_user_user", "mitigations=auto,no_user_kernel,no_guest_host",
};

static const char *const single_options[] = {
	"spectre_v2_user=auto", "spectre_v2_user=nonsense", "spectre_v2=auto", "spectre_v2=nonsense",
	"spectre_v2=retpoline,lfence", "spectre_v2=retpoline,generic", "spectre_v2=retpoline,amd",
	"spectre_v2=eibrs", "spectre_v2=eibrs,lfence", "nospectre_v2", "nospectre_v1",
	"retbleed=auto", "retbleed=auto,nosmt", "retbleed=ibpb,nosmt", "retbleed=force",
	"spec_rstack_overflow=microcode", "spec_rstack_overflow=safe-ret",
	"spec_store_bypass_disable=off", "spec_store_bypass_disable=prctl",
	"spec_store_bypass_disable=auto", "nospec_store_bypass_disable",
	"vmscape=ibpb", "spectre_bhi=on", "spectre_bhi=off", "spectre_bhi=vmexit",
	"indirect_target_selection=off", "indirect_target_selection=force",
	"indirect_target_selection=vmexit", "indirect_target_selection=stuff",
	"nosmt=force", "mitigations=auto", "mitigations=auto,nosmt", "mitigations=nonsense",
	"mitigations=auto,no_user_kernel", "mitigations=auto,no_guest_host",
	"mitigations=auto,no_guest_guest", "mitigations=auto,no_cross_thread",
	"mitigations=auto,no_user_user,no_guest_guest", "mitigations=auto,no_user_kernel,no_user_user",
	"mitigations=auto,no_guest_host,no_guest_guest",
	"mitigations=auto,no_user_kernel,no_user_user,no_guest_host",
	"mitigations=auto,no_user_kernel,no_guest_host,no_guest_guest",
	"intel_idle.ibrs_off", "intel_idle.max_cstate=1",
	"l1d_flush=on", "pti=on", "pti=off", "tsx=on", "tsx=off", "mds=off", "mds=full,nosmt",
	"l1tf=off", "l1tf=full", "tsx_async_abort=off", "mmio_stale_data=off", "srbds=off",
	"gather_data_sampling=off", "reg_file_data_sampling=off", "tsa=off", "tsa=user", "tsa=vm",
};
/* clang-format on */

GStrv matrix_cmdlines(const char *const *further)
{
	g_autoptr(GStrvBuilder) lines = g_strv_builder_new();

	g_strv_builder_add(lines, "");
	for (size_t i = 0; i < G_N_ELEMENTS(paired_options); i++)
		g_strv_builder_add(lines, paired_options[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(single_options); i++)
		g_strv_builder_add(lines, single_options[i]);
	for (; further && *further; further++)
		g_strv_builder_add(lines, *further);
	for (size_t i = 0; i < G_N_ELEMENTS(paired_options); i++) {
		for (size_t j = i + 1; j < G_N_ELEMENTS(paired_options); j++) {
			const char *first = paired_options[i];
			g_autofree char *pair = g_strconcat(first, " ", paired_options[j], NULL);

			if (strncmp(first, paired_options[j], strcspn(first, "=") + 1) != 0)
				g_strv_builder_add(lines, pair);
		}
	}
	return g_strv_builder_end(lines);
}
