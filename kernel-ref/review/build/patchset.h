/*
 * Reads patches as they arrive: plain diffs, the files of git format-patch, the mbox of a whole
 * thread, or a range of commits. The result is the series that the author meant, in its order.
 */
#pragma once

#include "sim/base/error.h"

struct patch {
	char *subject; /* without "[PATCH ...]"; a plain diff has its file's name */
	char *source;  /* the file or range that it came from */
	char *diff;
};

struct patchset {
	GPtrArray *patches;
	GPtrArray *prelude; /* for a range: what takes the tree's files to the range's start */
	GPtrArray *notes;   /* sentences on what was left out, or is absent */
	char *hash;	    /* of all that was read */
	bool is_range;
};

/* Whether the operand is to be read as "A..B". */
bool names_range(const char *operand);

/* `operands` may be NULL. Whatever it returns, the series must be cleared. */
bool patchset_read(struct patchset *series, const char *tree, const char *const *operands,
		   GError **error);
void patchset_clear(struct patchset *series);
