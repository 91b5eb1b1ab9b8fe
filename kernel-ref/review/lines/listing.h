/*
 * One version of a file that a patch touches, as far as its meaning goes: C and assembly as tokens
 * without comments or layout, and Kconfig files and Makefiles as lines without comments or help.
 *
 * It is not parsed, since it is read without a configuration. An item is a guess at one
 * declaration or function, from the braces and the kernel's own layout.
 */
#pragma once

#include "sim/base/error.h"

enum language {
	LANGUAGE_C,
	LANGUAGE_ASSEMBLY,
	LANGUAGE_KCONFIG,
	LANGUAGE_MAKE,
	LANGUAGE_OTHER,
};

struct token {
	const char *text; /* interned */
	uint32_t line;
	uint32_t item;
	uint32_t directive; /* the index of its directive's "#", plus 1; or 0 */
	uint32_t depth;	    /* of braces; a brace has that outside it */
};

struct item {
	uint32_t first; /* tokens */
	uint32_t end;
	bool is_function;
};

/* A line that has tokens. */
struct line {
	uint32_t number;
	uint32_t first;
	uint32_t end;
	bool is_changed;
};

struct listing {
	GArray *tokens;
	GArray *items;
	GArray *lines;
};

enum language language_of(const char *path);

/* `text` is NULL for a file that does not exist. */
void listing_read(struct listing *source, enum language language, const char *text);
void listing_clear(struct listing *source);

static inline const struct token *token_at(const struct listing *source, uint32_t index)
{
	return &g_array_index(source->tokens, struct token, index);
}

static inline struct line *line_at(const struct listing *source, uint32_t index)
{
	return &g_array_index(source->lines, struct line, index);
}

static inline const struct item *item_of(const struct listing *source, uint32_t token)
{
	return &g_array_index(source->items, struct item, token_at(source, token)->item);
}

/* The token's text, or "" if there is no such token. */
const char *word_at(const struct listing *source, uint32_t index);

/* Whether the token is one of `words`, which have a space before and after each. */
bool word_is(const struct listing *source, uint32_t index, const char *words);

bool is_identifier(const char *word);
bool listing_has(const struct listing *source, uint32_t first, uint32_t end, const char *word);

/* The tokens, with a space between them. */
char *listing_text(const struct listing *source, uint32_t first, uint32_t end);
