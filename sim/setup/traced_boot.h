/* Works out from a machine file how to boot the model so that it is that machine. */
#pragma once

#include "sim/machine/machine.h"
#include "sim/setup/rows.h"

struct traced_boot {
	struct platform recorded; /* the kernel that ran */
	struct platform what_if;  /* the same, but leaving the user mode open to any policy */
	bool version_matches;	  /* the traced kernel is of a modelled series */
	bool describes_kernel;
	bool from_sysfs; /* the modes are the kernel's own word, not a reading of its options */
};

struct traced_boot traced_boot_of(const struct machine *machine);
