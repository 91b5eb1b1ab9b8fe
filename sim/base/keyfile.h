/*
 * Reads the "[section]" and "key = value" files that users type.
 *
 * GKeyFile is not used: it fails on a BOM, keeps inline comments, lets a repeated key win
 * silently, and cannot say on which line a value stands.
 */
#pragma once

#include <stdint.h>

#include "sim/base/builtin.h"
#include "sim/base/error.h"

/* Section and key are in lower case. All have single spaces and none at the ends. */
struct keyfile_entry {
	const char *section;
	const char *key;
	const char *value;
	const char *bare; /* the value up to any ';' or '#', for keys that take no free text */
	uint32_t line;
	const char *heading; /* the section, in the case in which it was typed */
};

typedef bool (*keyfile_handler)(void *data, const struct keyfile_entry *entry, GError **error);

/* Errors, the handler's too, are prefixed with `name` and the line. */
bool keyfile_parse(const char *name, const char *text, keyfile_handler handler, void *data,
		   GError **error);
bool keyfile_read(const char *path, keyfile_handler handler, void *data, GError **error);

/* The text that keyfile_read() would parse. */
char *keyfile_text(const char *path, GError **error);

/*
 * The same as keyfile_read() for `id`, which is one of `builtins` or a path. `what` is the kind of
 * file.
 */
bool keyfile_load(const char *what, const char *id, const struct builtin_file *builtins,
		  keyfile_handler handler, void *data, GError **error);

/* The same, but each heading also comes as an entry, with no key. An empty section is then seen. */
bool keyfile_load_with_headings(const char *what, const char *id,
				const struct builtin_file *builtins, keyfile_handler handler,
				void *data, GError **error);

/* Takes off quotes that enclose the whole text. Works in place. */
char *keyfile_unquote(char *text);

bool keyfile_boolean(const char *value, bool *result, GError **error);
bool keyfile_integer(const char *what, const char *value, uint32_t max, uint32_t *result,
		     GError **error);

/* "N" or "N-M", each at most `max`. */
bool keyfile_cpu_range(const char *text, uint32_t max, uint32_t *low, uint32_t *high,
		       GError **error);
