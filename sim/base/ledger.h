/*
 * The files that this process has taken as inputs, and what it read from each. No output may
 * replace one, and a stored result names the bytes that it was computed from, whatever has become
 * of the file since. It is kept for the whole process, so that no reader has to hand it on.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The file need not exist yet, as when it is a new database. */
void ledger_add(const char *path);

/* The same, for a file that has been read whole. */
void ledger_add_content(const char *path, const void *bytes, size_t size);

/* The SHA-256 of what was last read by that very name, or NULL. */
const char *ledger_hash(const char *path);

/* The name of the input that `path` leads to, or NULL. */
const char *ledger_find(const char *path);

/* The absolute path that all links lead to, even if nothing is there yet. The caller frees it. */
char *path_resolve(const char *path);

/* Whether both lead to one regular file, or to one place where there is none yet. */
bool is_same_file(const char *path, const char *other_path);
