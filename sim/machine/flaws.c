/*
 * The wordings are those of bugs.c from 4.15 to 7.3, and of the distributions that had their own.
 */
#include "sim/machine/flaws.h"

#include <string.h>

#include "sim/base/text.h"

/* clang-format off */
const char *const flaw_names[FLAWS + 1] = {
	"spectre_v2", "spec_store_bypass", "retbleed", "spec_rstack_overflow", "vmscape",
	"meltdown", "l1tf", "mds", "tsx_async_abort", "mmio_stale_data", "indirect_target_selection",
	"spectre_v1", "gather_data_sampling", "ghostwrite", "itlb_multihit", "old_microcode",
	"reg_file_data_sampling", "srbds", "tsa",
};

struct phrase {
	const char *text;
	uint64_t claims;
};

#define STARTS { "Mitigation", 0 }, { "Vulnerable", CLAIM(VULNERABLE) }, \
	{ "Not affected", CLAIM(UNAFFECTED) }
#define OLD(claims) ((claims) | CLAIM(OLD_WORDING))

static const struct phrase spectre_v2[] = {
	STARTS,
	{ "Retpolines", CLAIM(RETPOLINES) },
	{ "LFENCE", CLAIM(LFENCE) },
	{ "IBRS", CLAIM(IBRS) },
	{ "Enhanced IBRS", CLAIM(EIBRS) },
	{ "Enhanced / Automatic IBRS", CLAIM(EIBRS) },
	{ "+", 0 },
	{ "eIBRS with unprivileged eBPF", CLAIM(EIBRS) | CLAIM(EBPF_WARNING) },
	{ "eIBRS+LFENCE with unprivileged eBPF and SMT",
	  CLAIM(EIBRS) | CLAIM(LFENCE) | CLAIM(EBPF_WARNING) },
	{ "IBPB: disabled", CLAIM(IBPB_OFF) },
	{ "IBPB: conditional", CLAIM(IBPB_CONDITIONAL) },
	{ "IBPB: always-on", CLAIM(IBPB_ALWAYS) },
	{ "IBRS_FW", 0 },
	{ "STIBP: disabled", CLAIM(STIBP_OFF) },
	{ "STIBP: conditional", CLAIM(STIBP_CONDITIONAL) },
	{ "STIBP: forced", CLAIM(STIBP_ALWAYS) },
	{ "STIBP: always-on", CLAIM(STIBP_ALWAYS) | CLAIM(STIBP_PREFERRED) },
	{ "RSB filling", CLAIM(RSB_FILLING) },
	{ "PBRSB-eIBRS: Not affected", CLAIM(NO_PBRSB) },
	{ "PBRSB-eIBRS: SW sequence", CLAIM(PBRSB) },
	{ "PBRSB-eIBRS: Vulnerable", CLAIM(PBRSB) },
	{ "BHI: Not affected", CLAIM(NO_BHI) },
	{ "BHI: BHI_DIS_S", CLAIM(BHI) },
	{ "BHI: SW loop", CLAIM(BHI) },
	{ "BHI: Retpoline", CLAIM(BHI) },
	{ "BHI: Vulnerable", CLAIM(BHI) },
	{ "BHI: Syscall hardening", CLAIM(BHI) },
	{ "(Syscall hardening enabled)", 0 },
	{ "KVM: SW loop", 0 },
	{ "vulnerable module loaded", 0 },

	{ "Full generic retpoline", OLD(CLAIM(RETPOLINES)) },
	{ "Full AMD retpoline", OLD(CLAIM(LFENCE)) },
	{ "Minimal generic ASM retpoline", OLD(CLAIM(RETPOLINES)) },
	{ "Minimal AMD ASM retpoline", OLD(CLAIM(LFENCE)) },
	{ "Indirect Branch Restricted Speculation", OLD(CLAIM(IBRS)) },
	{ "Basic IBRS", OLD(CLAIM(IBRS)) },
	{ "Full retpoline", OLD(CLAIM(RETPOLINES)) },
	{ "Retpoline on Skylake+", OLD(CLAIM(RETPOLINES)) },
	{ "Retpoline with unsafe module(s)", OLD(CLAIM(RETPOLINES)) },
	{ "Retpoline without IBPB", OLD(CLAIM(RETPOLINES)) },
	{ "IBRS (kernel)", OLD(CLAIM(IBRS)) },
	{ "IBRS (kernel and user space)", CLAIM(IBRS) | CLAIM(NO_MODES) },
	{ "and IBRS (user space)", CLAIM(NO_MODES) },
	{ "IBP disabled", CLAIM(NO_MODES) },
	{ "IBPB", CLAIM(NO_MODES) },
	{ "IBPB (Intel v4)", CLAIM(NO_MODES) },
	{ "STIBP", CLAIM(NO_MODES) },

	{ "CSV2", CLAIM(NOT_X86) },
	{ "BHB", CLAIM(NOT_X86) },
	{ "but not BHB", CLAIM(NOT_X86) },
	{ "Branch predictor hardening", CLAIM(NOT_X86) },
	{ "Software count cache flush", CLAIM(NOT_X86) },
	{ "Indirect branch cache disabled", CLAIM(NOT_X86) },
	{ "Indirect branch serialisation", CLAIM(NOT_X86) },
	{ "etokens", CLAIM(NOT_X86) },
	{ "execute trampolines", CLAIM(NOT_X86) },
	{ 0 },
};

static const struct phrase store_bypass[] = {
	STARTS,
	{ "Speculative Store Bypass disabled", CLAIM(SSBD) },
	{ "via prctl", CLAIM(BY_PRCTL) },
	{ "and seccomp", CLAIM(BY_SECCOMP) },
	{ 0 },
};

static const struct phrase retbleed[] = {
	STARTS,
	{ "untrained return thunk", CLAIM(THUNK) },
	{ "untrained return thunk / IBPB on non-AMD based uarch", 0 },
	{ "IBPB", CLAIM(IBPB_AT_ENTRY) },
	{ "IBRS", CLAIM(IBRS) },
	{ "Enhanced IBRS", CLAIM(EIBRS) },
	{ "Stuffing", CLAIM(STUFFING) },
	{ "SMT disabled", 0 },
	{ "SMT vulnerable", 0 },
	{ "SMT enabled with STIBP protection", 0 },
	{ 0 },
};

static const struct phrase srso[] = {
	STARTS,
	{ "Safe RET", CLAIM(THUNK) },
	{ "Microcode", CLAIM(MICROCODE) },
	{ "no safe RET", 0 },
	{ "no microcode", CLAIM(NO_MICROCODE) },
	{ "SMT disabled", 0 },
	{ "IBPB", CLAIM(IBPB_AT_ENTRY) },
	{ "IBPB on VMEXIT only", CLAIM(IBPB_AT_VM_EXIT) },
	{ "IBPB on context switch", CLAIM(MICROCODE) | CLAIM(ISOLATED) },
	{ "Reduced Speculation", CLAIM(REDUCED_SPECULATION) },
	{ 0 },
};

static const struct phrase vmscape[] = {
	STARTS,
	{ "IBPB before exit to userspace", CLAIM(IBPB_TO_USER) },
	{ "IBPB on VMEXIT", CLAIM(IBPB_AT_VM_EXIT) },
	{ 0 },
};
/* clang-format on */

/* The length of the longest phrase with which `text` starts, or 0. */
static size_t read_phrase(const struct phrase *phrases, const char *text, uint64_t *claims)
{
	size_t longest = 0;
	uint64_t found = 0;

	for (; phrases->text; phrases++) {
		g_autofree char *squeezed = text_squeezed(phrases->text);

		if (strlen(squeezed) > longest && g_str_has_prefix(text, squeezed)) {
			longest = strlen(squeezed);
			found = phrases->claims;
		}
	}
	*claims |= found;
	return longest;
}

struct flaw_reading flaw_read(uint32_t flaw, const char *line)
{
	enum {
		LONGEST_LINE = 512
	};
	static const struct phrase *const phrases[MODELLED_FLAWS] = { spectre_v2, store_bypass,
								      retbleed, srso, vmscape };
	g_autofree char *text = text_squeezed(line);
	struct flaw_reading reading = { .is_whole = true };

	if (flaw >= MODELLED_FLAWS) {
		reading.claims = g_str_has_prefix(text, "notaffected") ? CLAIM(UNAFFECTED) : 0;
		return reading;
	}
	for (const char *at = text; *at && (reading.is_whole || at < text + LONGEST_LINE);) {
		const size_t length = read_phrase(phrases[flaw], at, &reading.claims);

		reading.is_whole &= length > 0;
		reading.known_length += reading.is_whole ? length : 0;
		at += MAX(length, 1);
	}
	/* "Mitigation" alone has lost what it was to say. */
	reading.is_whole &= !g_str_equal(text, "mitigation") && *text;
	return reading;
}
