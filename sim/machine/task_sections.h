/* The sections of a machine file that list the tasks, and what each had asked for. */
#pragma once

#include "sim/base/keyfile.h"
#include "sim/machine/machine.h"

struct loader {
	struct machine *machine;
	GHashTable *by_tid;
	struct machine_task others; /* what "*" keys say */
	bool is_amending;	    /* an entry may replace an earlier one */
};

/* An entry of [tasks]. */
bool read_task(struct loader *loader, const struct keyfile_entry *entry, GError **error);

/* One of [seccomp], [ibpb_mode], [store_bypass], the traits' or [parent], counted by `index`. */
bool read_fact(struct loader *loader, const struct keyfile_entry *entry, size_t index,
	       GError **error);

/* Once all is read: gives each task the facts of the "*" keys that it lacks. */
bool complete_tasks(const struct loader *loader, GError **error);
