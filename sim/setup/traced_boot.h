/* Works out from a machine file how to boot the model so that it is that machine. */
#pragma once

#include "sim/machine/machine.h"

struct boot {
	struct hardware hardware;
	char *cmdline;
};

struct traced_boot {
	struct boot recorded; /* the kernel that ran */
	struct boot what_if;  /* the same, but leaving the user mode open to any policy */
	bool describes_kernel;
	bool from_sysfs; /* the modes are the kernel's own word, not a reading of its options */
};

struct traced_boot traced_boot_of(const struct machine *machine);
void traced_boot_clear(struct traced_boot *boot);
