/*
 * The one way in which a command writes a file. A database is the exception: see store.h.
 *
 * An output never replaces an input, nor any file but an empty one or an earlier output of its
 * kind. It is written as a draft beside its place, and takes that place only once it is whole, so
 * a failure or Ctrl-C leaves the old file and no draft. Links to the old file lead to the new one,
 * which also has its mode. A pipe or a device is written directly.
 */
#pragma once

#include <stdio.h>

#include "sim/base/error.h"
#include "sim/base/interrupt.h"

/* How an earlier output is told from any other file. Those of earlier releases must match too. */
struct output_kind {
	const char *name;  /* for "an earlier ..." */
	const char *start; /* its first bytes; NULL if no file can be one */
	const char *mark;  /* bytes that it holds somewhere, or NULL */
	bool is_private;   /* a new one is for its owner alone */
};

/* Whether the path leads to a regular file of that kind. */
bool output_is_of_kind(const char *path, const struct output_kind *kind);

/* Fails as draft_open() would, but makes no file. Call it before any long work. */
bool output_check(const char *path, const struct output_kind *kind, GError **error);

/* It must stay at its address until it is cleared. */
struct draft {
	char *path;
	char *target;		  /* where the path's links lead */
	struct leftover leftover; /* its path is NULL if the file is written directly */
	FILE *file;
};

/* Whatever it returns, the draft must be cleared. */
bool draft_open(struct draft *draft, const char *path, const struct output_kind *kind,
		GError **error);
bool draft_commit(struct draft *draft, GError **error);

/* Removes a draft that was not committed. */
void draft_clear(struct draft *draft);

/* All of the above, for a text. */
bool draft_write(const char *path, const struct output_kind *kind, const char *text,
		 GError **error);

/* For files that belong together. Unreferencing the array clears them. */
GPtrArray *drafts_new(void);

/* The draft stays the array's. NULL on failure. */
struct draft *drafts_open(GPtrArray *drafts, const char *path, const struct output_kind *kind,
			  GError **error);

/* The same, with all its content. Returns a path from which that can be read back, or NULL. */
const char *drafts_write(GPtrArray *drafts, const char *path, const struct output_kind *kind,
			 const GString *content, GError **error);

/* None takes its place unless all have been written in full. */
bool drafts_commit(GPtrArray *drafts, GError **error);
