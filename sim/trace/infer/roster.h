/* The busiest of a trace's user processes, each as it was at its end. Memory is bounded. */
#pragma once

#include <glib.h>

#include "sim/core/step.h"
#include "sim/machine/identity.h"

enum {
	ROSTER_SIZE = 1 << 13
};

struct roster_entry {
	int32_t pid;
	struct name name;
	struct identity identity;
	bool has_filter; /* in some thread */
	uint64_t switches;
};

/* A roster is an array of struct roster_entry. */
void roster_add(GArray *roster, const struct roster_entry *entry);

/* Puts the busiest first, and drops any beyond ROSTER_SIZE. */
void roster_settle(GArray *roster);
