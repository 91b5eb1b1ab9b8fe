/*
 * What a patch changes in meaning. Comments, layout and help texts are no change, and nor is a name
 * that is replaced by a new one wherever it is used.
 */
#pragma once

#include "kernel-ref/review/lines/listing.h"
#include "kernel-ref/review/side.h"

/* Lines of the two versions, as indices, that stand in each other's place. Either may be empty. */
struct hunk {
	uint32_t first[SIDES];
	uint32_t end[SIDES];
	bool is_inert;
};

struct edit {
	char *path;
	enum language language;
	bool is_built; /* it can have a part in an x86 kernel, as a document cannot */
	bool is_new;
	struct listing versions[SIDES];
	GArray *hunks;
};

/* Says whether any file of the tree but the edited ones has one of the names. */
struct name_finder {
	bool (*finds)(const void *data, const char *const *names);
	const void *data;
};

/* A text is NULL if the file does not exist in that version. */
struct edit *edit_new(const char *path, const char *before, const char *after, GError **error);
void edit_free(struct edit *edit);

/* Marks as inert the hunks that only rename, and then as changed the lines of all the others. */
void edits_settle(GPtrArray *edits, const struct name_finder *finder);

bool edits_are_inert(const GPtrArray *edits);

/* Ways to give the boot options that the edits add. */
GStrv edits_new_options(const GPtrArray *edits);

/* The hunk's tokens in one version are those from `first` up to `end`. */
void hunk_tokens(const struct edit *edit, const struct hunk *hunk, enum side side, uint32_t *first,
		 uint32_t *end);
