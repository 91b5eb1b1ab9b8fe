/* A data file that is compiled into the program. Lists of them end with a NULL name. */
#pragma once

#include <stddef.h>

struct builtin_file {
	const char *name; /* without its folder, or the suffix of its kind */
	const char *text; /* a zero byte follows it */
	size_t size;
};

/* Ignores case. NULL if there is none. */
const struct builtin_file *builtin_find(const struct builtin_file *files, const char *name);

/* NULL-terminated. The caller frees the array, and not the names. */
const char **builtin_names(const struct builtin_file *files);

/* Its SHA-256, or else that of the regular file at the path `id`, or else NULL. */
char *builtin_or_file_hash(const struct builtin_file *files, const char *id);
