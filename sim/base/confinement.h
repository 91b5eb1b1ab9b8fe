/*
 * A kernel patch is a stranger's code, and so is a student's plug-in. Everything that builds or
 * runs such code is started through this module, which confines it with bubblewrap: it has no
 * network and no home folder, sees the system's programs and a few named folders, and can write to
 * only one.
 */
#pragma once

#include "sim/base/error.h"

struct view {
	bool is_confined;
	const char *const *readable; /* ends with NULL */
	const char *writable;	     /* or NULL */
};

/* The words that run `command` with that view. */
GStrv confined_command(const struct view *view, const char *const *command);

/*
 * Runs the command to its end, and returns its output. Lines that begin with "+ " go to `progress`
 * instead, as they come. If the command fails, its output is the error's message.
 */
char *confined_output(const struct view *view, const char *const *command, remark_handler progress,
		      GError **error);

/* Fails, and names --unconfined, if this machine cannot confine a program. */
bool confinement_works(GError **error);
