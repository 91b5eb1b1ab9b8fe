/*
 * Reads what a boot claims in /sys/devices/system/cpu/vulnerabilities. The text of all the files is
 * one string, with a line "FILE:TEXT" for each.
 */
#pragma once

#include "sim/base/error.h"

enum claim {
	CLAIM_IBPB = 1 << 0, /* conditional or always-on */
	CLAIM_IBPB_ALWAYS = 1 << 1,
	CLAIM_STIBP = 1 << 2, /* likewise */
	CLAIM_STIBP_ALWAYS = 1 << 3,
	CLAIM_SSBD = 1 << 4, /* at least for those who ask */
	CLAIM_SSBD_SECCOMP = 1 << 5,
	CLAIM_SSBD_ALWAYS = 1 << 6,
	CLAIM_SPECTRE_V2 = 1 << 7, /* by any means */
	CLAIM_RETPOLINES = 1 << 8,
	CLAIM_LEGACY_IBRS = 1 << 9,
	CLAIM_ENHANCED_IBRS = 1 << 10,
	CLAIM_IBRS_FIRMWARE = 1 << 11,
	CLAIM_RSB_FILLING = 1 << 12,
	CLAIM_PBRSB = 1 << 13,
	CLAIM_BHI_CONTROL = 1 << 14,
	CLAIM_BHI_LOOP = 1 << 15,
	CLAIM_BHI_LOOP_IN_KVM = 1 << 16,
	CLAIM_ENTRY_IBPB = 1 << 17,
	CLAIM_EXIT_IBPB = 1 << 18,
	CLAIM_UNTRAINING = 1 << 19,
	CLAIM_SRSO = 1 << 20, /* by means that need a whole IBPB, for which an SBPB will not do */
	CLAIM_VMSCAPE = 1 << 21,
	CLAIM_BUFFER_CLEARING = 1 << 22,
};

uint32_t claims_in(const char *sysfs);

enum claim_change {
	CLAIM_REWORDED, /* or replaced, by words of which it cannot be said that they claim less */
	CLAIM_STRONGER,
	CLAIM_WEAKER,
};

/* One file that reads otherwise. The two texts are the fields in which it differs. */
struct claim_difference {
	enum claim_change change;
	char *file;
	char *before;
	char *after;
};

/* An array of struct claim_difference. */
GArray *claims_compare(const char *sysfs_before, const char *sysfs_after);
