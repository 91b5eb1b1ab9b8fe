/* Describes the running system as a machine file. */
#pragma once

#include "sim/live/lookout.h"

/* The threads that are alive, with what each has asked for, and the processes' identities. */
GHashTable *tasks_list(const char *root, bool with_cmdlines);

/* Whether /proc numbers tasks as the kernel's events do. It does not inside a PID namespace. */
bool tasks_have_global_ids(void);

struct snapshot {
	const char *root;
	/* Returns the part of a command line that replay reads. The rest may hold secrets. */
	char *(*options_of)(const char *cmdline);
	/* From tasks_list(), just before and just after tracing began; or both NULL. */
	GHashTable *before;
	GHashTable *after;
	uint32_t ibpb_mode_prctl; /* or 0 */
	bool emulated;
	bool ssbd_in_spec_ctrl;
	bool traced_prctl;
	bool traced_seccomp;
	bool traced_jit;
	bool traced_traits[TRAITS];
};

char *snapshot_machine_file(const struct snapshot *snapshot);

/* A "TID NAME" line for each task. */
char *snapshot_names(const struct snapshot *snapshot);
