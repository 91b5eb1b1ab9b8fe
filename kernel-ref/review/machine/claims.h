/*
 * Reads what a boot claims in /sys/devices/system/cpu/vulnerabilities. The text of all the files is
 * one string, with a line "FILE:TEXT" for each.
 */
#pragma once

#include "sim/base/error.h"

enum sysfs_claim {
	SYSFS_IBPB = 1 << 0, /* conditional or always-on */
	SYSFS_IBPB_ALWAYS = 1 << 1,
	SYSFS_STIBP = 1 << 2, /* likewise */
	SYSFS_STIBP_ALWAYS = 1 << 3,
	SYSFS_SSBD = 1 << 4, /* at least for those who ask */
	SYSFS_SSBD_SECCOMP = 1 << 5,
	SYSFS_SSBD_ALWAYS = 1 << 6,
	SYSFS_SPECTRE_V2 = 1 << 7, /* by any means */
	SYSFS_RETPOLINES = 1 << 8,
	SYSFS_LEGACY_IBRS = 1 << 9,
	SYSFS_ENHANCED_IBRS = 1 << 10,
	SYSFS_IBRS_FIRMWARE = 1 << 11,
	SYSFS_RSB_FILLING = 1 << 12,
	SYSFS_PBRSB = 1 << 13,
	SYSFS_BHI_CONTROL = 1 << 14,
	SYSFS_BHI_LOOP = 1 << 15,
	SYSFS_BHI_LOOP_IN_KVM = 1 << 16,
	SYSFS_ENTRY_IBPB = 1 << 17,
	SYSFS_EXIT_IBPB = 1 << 18,
	SYSFS_UNTRAINING = 1 << 19,
	SYSFS_SRSO = 1 << 20, /* by means that need a whole IBPB, for which an SBPB will not do */
	SYSFS_VMSCAPE = 1 << 21,
	SYSFS_BUFFER_CLEARING = 1 << 22,
};

uint32_t claims_in(const char *sysfs);

enum claim_change {
	CLAIMS_OTHERWISE, /* or replaced, by words of which it cannot be said that they claim less
			   */
	CLAIMS_MORE,
	CLAIMS_LESS,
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
