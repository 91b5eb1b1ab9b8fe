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
	/*
	 * What a kernel without attack vectors reads in place of that, or ASK_NOTHING for the same.
	 */
	enum boot_value asks_older[BOOT_KEYS];
	uint32_t modifiers[BOOT_KEYS]; /* enum boot_modifier */
	uint32_t numbers[BOOT_KEYS];   /* of those that ask for ASK_NUMBER */
	bool smt_turned_on; /* no option: someone has done so after the boot, through smt/control */
};

/* Splits a text, which may be NULL, at the spaces outside double quotes. */
GStrv cmdline_words(const char *text);

/* The option that a word names, or BOOT_KEYS if it is none of ours. */
enum boot_key cmdline_key_of(const char *text);

/* Parses a text, which may be NULL, as Linux does. Each option in it replaces what was there. */
void cmdline_add(struct cmdline *cmdline, const char *text);

/* Replaces one option. ASK_NOTHING removes it. */
void cmdline_set(struct cmdline *cmdline, enum boot_key key, enum boot_value value);

/* The shortest text that asks for the same. */
char *cmdline_text(const struct cmdline *cmdline);

/* Of a machine's command line, the words that we read. The others may hold secrets. */
char *cmdline_our_part(const char *text);

/*
 * For options that a user has typed. Linux has thousands that we do not model, so this fails only
 * on a slip in one of ours: a name that is nearly right, or a value that Linux would ignore.
 */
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
