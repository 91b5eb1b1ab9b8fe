/*
 * The mitigation that Linux selects for each flaw of the CPU, from its version and its command
 * line. boot.c turns a selection into a kernel, and sysfs.c into the lines that Linux would show.
 */
#pragma once

#include "models/models.h"

enum retbleed_mitigation {
	RETBLEED_NONE,
	RETBLEED_UNRET,
	RETBLEED_IBPB,
	RETBLEED_IBRS,
	RETBLEED_EIBRS,
	RETBLEED_STUFF,
};

enum srso_mitigation {
	SRSO_NONE,
	SRSO_NO_MICROCODE,
	SRSO_SAFE_RET_NO_MICROCODE,
	SRSO_MICROCODE,
	SRSO_NO_SMT,
	SRSO_SAFE_RET,
	SRSO_IBPB,
	SRSO_IBPB_AT_VM_EXIT,
	SRSO_REDUCED_SPECULATION,
	SRSO_USER_IBPB,
};

enum vmscape_mitigation {
	VMSCAPE_NONE,
	VMSCAPE_IBPB_TO_USER,
	VMSCAPE_IBPB_AT_VM_EXIT,
};

struct selection {
	const struct kernel_version *version;
	struct hardware hardware; /* with the flaws that options have forced on it */
	struct cmdline cmdline;	  /* as this version reads it */
	struct ibpb_config config;
	bool eibrs_lfence;
	bool stibp_preferred; /* it is always on for the CPU's sake, and not by request */
	bool smt_turned_off;
	bool entry_barrier;
	bool exit_barrier;
	enum retbleed_mitigation retbleed;
	enum srso_mitigation srso;
	enum vmscape_mitigation vmscape;
	uint32_t side_costs;
};

struct selection select_mitigations(const struct kernel_version *version,
				    const struct hardware *hardware, const struct cmdline *cmdline);

static inline bool uses_retpolines(enum ibpb_kernel_mode mode)
{
	return mode == IBPB_KERNEL_RETPOLINE || mode == IBPB_KERNEL_EIBRS_RETPOLINE;
}

/* Intel's eIBRS keeps SMT siblings apart, and AMD's AutoIBRS does not. */
static inline bool eibrs_replaces_stibp(const struct selection *chosen)
{
	return chosen->hardware.intel && chosen->config.kernel_mode >= IBPB_KERNEL_EIBRS;
}

static inline bool ibrs_drops_stibp(const struct selection *chosen)
{
	return chosen->version->ibrs_drops_stibp && chosen->config.kernel_mode >= IBPB_KERNEL_IBRS;
}

static inline bool fills_rsb_at_switch(const struct selection *chosen)
{
	const enum ibpb_kernel_mode mode = chosen->config.kernel_mode;

	return mode != IBPB_KERNEL_OFF &&
	       (mode < IBPB_KERNEL_EIBRS || chosen->version->eibrs_fills_rsb);
}
