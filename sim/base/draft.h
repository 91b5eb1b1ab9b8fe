/* A file that takes the place of any earlier one only once it has been written in full. */
#pragma once

#include <stdio.h>

#include "sim/base/error.h"

struct draft {
	char *path;
	char *draft_path; /* NULL when writing to a pipe, a device or through a link */
	FILE *file;
};

/* Whatever it returns, the draft must be cleared. */
bool draft_open(struct draft *draft, const char *path, GError **error);
bool draft_commit(struct draft *draft, GError **error);

/* Removes a draft that was not committed. */
void draft_clear(struct draft *draft);

/* All of the above, for a text. */
bool draft_write(const char *path, const char *text, GError **error);

/* Whether writing `path` would overwrite the input `other_path`, which may be NULL or "-". */
bool is_same_file(const char *path, const char *other_path);
