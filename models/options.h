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
	BOOT_MAX_CSTATE,
	BOOT_IBRS_OFF,
	FIRST_PATCH_KEY, /* these are not Linux's: they choose among patches that were posted */
	BOOT_IDLE_SERIES = FIRST_PATCH_KEY,
	BOOT_DEEP_IBRS_OFF,
	BOOT_IDLE_KEEPS_CACHE,
	BOOT_OFFLINE_IBRS_OFF,
	BOOT_PBRSB,
	BOOT_BPF_STAGE,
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

struct spelling {
	const char *text; /* after the "="; "" allows the bare name, and "N" any small number */
	enum boot_value value;
};

/* A finished boot, to ask why one of its options did nothing. */
struct booted {
	const struct kernel *kernel;
	const struct kernel_version *version;
	const struct hardware *hardware;
	enum boot_value value; /* of the option in question */
};

struct boot_option {
	const char *name;
	const struct spelling *spellings; /* ends with a NULL text */
	/* Returns why the option cannot work in that boot, or NULL. May itself be NULL. */
	const char *(*obstacle)(const struct booted *boot);
	const char *sysfs;	/* the file in the vulnerabilities folder that shows its outcome */
	const char *unmodelled; /* a cost that it changes and that we do not model, or NULL */
};

extern const struct boot_option boot_options[BOOT_KEYS];
