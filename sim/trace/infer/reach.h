/* Which rows depend on each kind of fact, so that a doubt about it touches only those. */
#pragma once

#include "sim/core/shadow.h"

struct reach {
	rowset barriers;
	rowset exposure;
	rowset bounded;	  /* the rows whose bounds allow for the doubt; any other then has none */
	bool is_of_flags; /* the doubt is about who is flagged */
};

struct reaches {
	struct reach everything;
	struct reach schedule; /* who has which address space, and when */
	struct reach flags;    /* those of the tasks, whether from requests or from labels */
	struct reach labels;
	struct reach opt_ins;
	struct reach seccomp;
	struct reach modes;
	struct reach recorded;
	struct reach prctl_only; /* opt-ins, but not by seccomp */
	rowset minimal; /* the floor, and the policies that equal it under some threat model */
};
