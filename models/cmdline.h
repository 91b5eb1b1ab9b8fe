/*
 * A kernel command line, parsed once: what each option of boot_options[] asks for. No other file
 * looks into a command line's text. Letter case makes no difference.
 */
#pragma once

#include "models/options.h"
#include "sim/base/error.h"

/* All zeros is the empty command line. */
struct cmdline {
	enum boot_value asks[BOOT_KEYS];
	uint32_t numbers[BOOT_KEYS]; /* of those that ask for ASK_NUMBER */
};

/* Splits a text, which may be NULL, into words in lower case. */
GStrv cmdline_words(const char *text);

/* Puts one word on top of what is there. Returns its option, or BOOT_KEYS if it is none of ours. */
enum boot_key cmdline_add_word(struct cmdline *cmdline, const char *word);

/* The same for all the words of a text, which may be NULL. */
void cmdline_add(struct cmdline *cmdline, const char *text);

/* The shortest text that parses to the same. */
char *cmdline_text(const struct cmdline *cmdline);

/* For options that a user has typed: fails on a word that the model does not know. */
bool cmdline_check(const char *text, GError **error);

/* The values that an option takes, as in "no value or force". */
char *boot_option_values(const struct boot_option *option);

/* A module's bool parameter. */
static inline bool cmdline_flag(const struct cmdline *cmdline, enum boot_key key, bool otherwise)
{
	return cmdline->asks[key] ? cmdline->asks[key] == ASK_ON : otherwise;
}

static inline uint32_t cmdline_number(const struct cmdline *cmdline, enum boot_key key,
				      uint32_t otherwise)
{
	return cmdline->asks[key] == ASK_NUMBER ? cmdline->numbers[key] : otherwise;
}
