/*
 * The boot options that the model knows, in one table. Parsing a command line, the checks and
 * remarks on a user's options, `ibpbsim list options` and shell completion all read it.
 */
#pragma once

#include "sim/core/kernel.h"

struct kernel_version;

/* The places in boot_options[]. */
enum boot_key {
	BOOT_MITIGATIONS,
	BOOT_SPECTRE_V2,
	BOOT_NO_SPECTRE_V2,
	BOOT_USER_MODE,
	BOOT_STORE_BYPASS,
	BOOT_NO_STORE_BYPASS,
	BOOT_L1D_FLUSH,
	BOOT_NOSMT,
	BOOT_RETBLEED,
	BOOT_SRSO,
	BOOT_VMSCAPE,
	BOOT_BHI,
	BOOT_ITS,
	BOOT_PTI,
	BOOT_NO_PTI,
	BOOT_L1TF,
	BOOT_MDS,
	BOOT_TAA,
	BOOT_MMIO,
	BOOT_MAX_CSTATE,
	BOOT_IBRS_OFF,
	FIRST_PATCH_KEY, /* these are not Linux's: they choose among patches that were posted */
	BOOT_IDLE_SERIES = FIRST_PATCH_KEY,
	BOOT_DEEP_IBRS_OFF,
	BOOT_IDLE_KEEPS_CACHE,
	BOOT_OFFLINE_IBRS_OFF,
	BOOT_PBRSB,
	BOOT_BPF_STAGE,
	BOOT_IBPB_FILL,
	BOOT_KEYS,
};

/* What an option asks for. Several spellings may ask for the same. */
enum boot_value {
	ASK_NOTHING, /* the option is not given */
	ASK_AUTO,
	ASK_OFF,
	ASK_ON,
	ASK_FORCE,
	ASK_NUMBER,
	ASK_NOSMT, /* on, and SMT off with it */
	ASK_RETPOLINE,
	ASK_LFENCE,
	ASK_IBRS,
	ASK_EIBRS,
	ASK_EIBRS_RETPOLINE,
	ASK_EIBRS_LFENCE,
	ASK_PRCTL,
	ASK_PRCTL_IBPB,
	ASK_SECCOMP,
	ASK_SECCOMP_IBPB,
	ASK_UNRET,
	ASK_STUFF,
	ASK_IBPB,
	ASK_IBPB_VMEXIT,
	ASK_MICROCODE,
	ASK_SAFE_RET,
	ASK_CALL,
	ASK_FILL,
	ASK_WRMSR,
};

/* Words that may follow a value, after a comma. */
enum boot_modifier {
	/* The attack vectors that mitigations= can leave open. */
	NO_USER_KERNEL = 1 << 0,
	NO_USER_USER = 1 << 1,
	NO_GUEST_HOST = 1 << 2,
	NO_GUEST_GUEST = 1 << 3,
	NO_CROSS_THREAD = 1 << 4,
	AND_NOSMT = 1 << 5,
	AND_FORCE = 1 << 6, /* take the CPU to have the flaw */

	NO_KERNEL_VECTORS = NO_USER_KERNEL | NO_GUEST_HOST,
	NO_PEER_VECTORS = NO_USER_USER | NO_GUEST_GUEST,
	NO_VECTORS = NO_KERNEL_VECTORS | NO_PEER_VECTORS | NO_CROSS_THREAD,
};

struct spelling {
	const char *text; /* after the "="; "" allows the bare name, and "N" any small number */
	enum boot_value value; /* ASK_NOTHING for a word that is only a modifier */
	uint32_t modifiers;
};

/* How Linux reads an option. Unless it says otherwise, it ignores a value that it does not know. */
enum boot_syntax {
	SYNTAX_VALUE,
	/*
	 * Before the attack vectors came, Linux searched its whole command line for this very name.
	 * It took the last that it found, and read an unknown value as auto.
	 */
	SYNTAX_SEARCHED,
	SYNTAX_LIST,	/* values and modifiers in any order, with commas between them */
	SYNTAX_VECTORS, /* a value, and then modifiers up to the first that is unknown */
};

/* A finished boot, to ask why one of its options did nothing. */
struct booted {
	const struct kernel *kernel;
	const struct kernel_version *version;
	const struct hardware *hardware;
	enum boot_value value; /* of the option in question */
	uint32_t modifiers;
};

struct boot_option {
	const char *name;
	const struct spelling *spellings; /* ends with a NULL text */
	/* Returns why the option cannot work in that boot, or NULL. May itself be NULL. */
	const char *(*obstacle)(const struct booted *boot);
	const char *sysfs;	/* the file in the vulnerabilities folder that shows its outcome */
	const char *unmodelled; /* a cost that it changes and that we do not model, or NULL */
	enum boot_syntax syntax;
};

extern const struct boot_option boot_options[BOOT_KEYS];
