/* The boot options that the model knows, and why one may do nothing. */
#pragma once

#include "models/cmdline.h"
#include "models/models.h"

/* A boot, after the fact. */
struct booted {
	const struct kernel *kernel;
	const struct kernel_version *version;
	const struct hardware *hardware;
	const char *value; /* of the option in question; empty if it has none */
};

struct boot_option {
	const char *name;
	const char *const *values; /* ends with NULL; "" allows none, and "N" any number */
	const char *(*obstacle)(const struct booted *boot); /* why it cannot work, or NULL */
};

/* Ends with a NULL name. Those that begin with "ibpbsim." choose among patches, and are not
 * Linux's. */
extern const struct boot_option boot_options[];
