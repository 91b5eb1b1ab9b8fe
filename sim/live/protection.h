/* The protections that a process can ask Linux for, and whether it has the choice here. */
#pragma once

#include "sim/base/error.h"

enum protection {
	PROTECTION_IBPB,
	PROTECTION_STIBP,
	PROTECTION_SSBD,
	PROTECTIONS,
};

extern const char *const protection_names[PROTECTIONS];

/* Tests put a made-up machine here. */
struct controls {
	const char *root; /* as in host.h */
	/* prctl(), for PR_GET_SPECULATION_CTRL and PR_SET_SPECULATION_CTRL. */
	int (*speculation)(int option, unsigned long which, unsigned long control);
	bool (*is_emulated)(void);
};

extern const struct controls real_controls;

/*
 * Why runs with and without a protection cannot be compared here, or NULL if they can. The caller
 * frees it.
 */
char *protection_obstacle(const struct controls *controls, enum protection protection);

/*
 * Turns a protection on or off for the calling process and all that it starts from now on. Linux
 * has one flag for both IBPB and STIBP. Sets errno if it fails.
 */
bool protection_set(const struct controls *controls, enum protection protection, bool is_on);
