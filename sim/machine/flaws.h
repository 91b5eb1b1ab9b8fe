/*
 * Reads the lines in /sys/devices/system/cpu/vulnerabilities, one for each flaw of a CPU.
 *
 * A line is a row of phrases, and each phrase makes some claims about the CPU or the kernel. Linux
 * has reworded them often, lscpu changes their punctuation, and a terminal breaks them anywhere. So
 * a line is read without its punctuation and spaces, and against every wording that we know.
 */
#pragma once

#include <glib.h>

#include "sim/core/kernel.h"

/* These follow enum modelled_flaw. Of their lines, only "Not affected" or not is read. */
enum other_flaw {
	FLAW_MELTDOWN = MODELLED_FLAWS,
	FLAW_L1TF,
	FLAW_MDS,
	FLAW_TAA,
	FLAW_MMIO,
	FLAW_ITS,
	FLAW_SPECTRE_V1,
	FLAWS = FLAW_SPECTRE_V1 + 8, /* the rest play no part */
};

/* The names of the files. Ends with NULL. */
extern const char *const flaw_names[FLAWS + 1];

enum claim {
	CLAIM_UNAFFECTED,
	CLAIM_VULNERABLE,

	/* spectre_v2 */
	CLAIM_RETPOLINES,
	CLAIM_LFENCE,
	CLAIM_IBRS,
	CLAIM_EIBRS,
	CLAIM_IBPB_OFF,
	CLAIM_IBPB_CONDITIONAL,
	CLAIM_IBPB_ALWAYS,
	CLAIM_STIBP_OFF,
	CLAIM_STIBP_CONDITIONAL,
	CLAIM_STIBP_ALWAYS,
	CLAIM_STIBP_PREFERRED, /* it is always on for the CPU's sake */
	CLAIM_RSB_FILLING,
	CLAIM_PBRSB,
	CLAIM_NO_PBRSB,
	CLAIM_BHI,
	CLAIM_NO_BHI,
	CLAIM_EBPF_WARNING, /* which takes the place of all the other fields */
	CLAIM_OLD_WORDING,  /* of a kernel that may be older than the user modes */
	CLAIM_NO_MODES,	    /* of one that is */
	CLAIM_NOT_X86,

	/* spec_store_bypass */
	CLAIM_SSBD,
	CLAIM_BY_PRCTL,
	CLAIM_BY_SECCOMP,

	/* retbleed, spec_rstack_overflow and vmscape */
	CLAIM_THUNK,
	CLAIM_STUFFING,
	CLAIM_IBPB_AT_ENTRY,
	CLAIM_IBPB_AT_VM_EXIT,
	CLAIM_IBPB_TO_USER,
	CLAIM_MICROCODE,
	CLAIM_NO_MICROCODE,
	CLAIM_REDUCED_SPECULATION,
	CLAIM_ISOLATED,
};

/* A set of claims has a bit for each. */
#define CLAIM(name) (UINT64_C(1) << CLAIM_##name)
#define KERNEL_MODE_CLAIMS (CLAIM(RETPOLINES) | CLAIM(LFENCE) | CLAIM(IBRS) | CLAIM(EIBRS))
#define IBPB_CLAIMS (CLAIM(IBPB_OFF) | CLAIM(IBPB_CONDITIONAL) | CLAIM(IBPB_ALWAYS))
#define STIBP_CLAIMS (CLAIM(STIBP_OFF) | CLAIM(STIBP_CONDITIONAL) | CLAIM(STIBP_ALWAYS))

struct flaw_reading {
	uint64_t claims;     /* of all the phrases that are known */
	size_t known_length; /* how many letters and digits come before the first that is not */
	bool is_whole;	     /* there is no such phrase */
};

struct flaw_reading flaw_read(uint32_t flaw, const char *line);

/* A regular expression for the words with which every such line starts. Case is to be ignored. */
#define FLAW_LINE_START                                                                         \
	"(?:(?:Mitigation|Vulnerable|Not\\s*affected|Processor vulnerable)\\b|(?:Unknown|KVM) " \
	"?[:;(])"
