#include "models/cmdline.h"

#include <string.h>

#include "sim/base/spelling.h"

/* What follows this word is for init, and not for the kernel. */
#define END_OF_OPTIONS "--"

/* One word, taken apart. */
struct word {
	enum boot_key key;
	char *name;    /* in lower case, with a dash read as an underscore */
	char *value;   /* in lower case, without quotes; NULL if there is no "=" */
	bool is_plain; /* it has neither quotes nor such dashes, so a search would find it */
};

/* What a word's value comes to. */
struct reading {
	enum boot_value value;
	uint32_t modifiers;
	bool is_whole; /* no part of it is unknown */
};

/* next_arg() */
GStrv cmdline_words(const char *text)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	for (const char *at = text ? text : ""; *at;) {
		const char *start = at;

		for (bool quoted = false; *at && (quoted || !g_ascii_isspace(*at)); at++)
			quoted ^= *at == '"';

		g_autofree char *word = g_strndup(start, (gsize)(at - start));

		if (*word)
			g_strv_builder_add(words, word);
		at += *at != '\0';
	}
	return g_strv_builder_end(words);
}

static void word_clear(struct word *word)
{
	g_free(word->name);
}

typedef struct word Word;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Word, word_clear)

static struct word word_of(const char *text)
{
	g_autoptr(GString) bare = g_string_ascii_down(g_string_new(text));
	const bool has_quotes = g_string_replace(bare, "\"", "", 0) > 0;
	struct word word = { .name = g_strdup(bare->str) };
	char *equals = strchr(word.name, '=');

	if (equals) {
		*equals = '\0';
		word.value = equals + 1;
	}
	word.is_plain = !has_quotes && !strchr(word.name, '-');
	g_strdelimit(word.name, "-", '_');
	while (word.key < BOOT_KEYS && !g_str_equal(boot_options[word.key].name, word.name))
		word.key++;
	return word;
}

enum boot_key cmdline_key_of(const char *text)
{
	g_auto(Word) word = word_of(text);

	return word.key;
}

/* The spelling with which `text` starts, if the end or (in a list) a comma follows. */
static const struct spelling *spelling_at(const struct boot_option *option, const char *text)
{
	const bool is_number = g_ascii_string_to_unsigned(text, 10, 0, UINT8_MAX, NULL, NULL);

	for (const struct spelling *each = option->spellings; each->text; each++) {
		const char *rest =
			g_str_has_prefix(text, each->text) ? text + strlen(each->text) : NULL;

		if ((is_number && *each->text == 'N') ||
		    (rest && (!*rest || (*rest == ',' && option->syntax >= SYNTAX_LIST))))
			return each;
	}
	return NULL;
}

static void add_modifiers(uint32_t *modifiers, uint32_t more)
{
	/* Both say what to do about SMT siblings, so the later one stands. */
	if (more & (NO_CROSS_THREAD | AND_NOSMT))
		*modifiers &= ~(uint32_t)(NO_CROSS_THREAD | AND_NOSMT);
	*modifiers |= more;
}

/* retbleed_parse_cmdline() and mitigations_parse_cmdline() */
static struct reading read_list(const struct boot_option *option, const char *text)
{
	const bool ordered = option->syntax == SYNTAX_VECTORS;
	struct reading reading = { .is_whole = true };

	for (const char *at = text + (ordered && *text == ',');; at++) {
		const struct spelling *item = spelling_at(option, at);
		const bool fits =
			item && (!ordered || (at == text) == (item->value != ASK_NOTHING));

		reading.is_whole &= fits;
		if (fits) {
			reading.value = item->value ? item->value : reading.value;
			add_modifiers(&reading.modifiers, item->modifiers);
		}
		at += fits ? strlen(item->text) : strcspn(at, ",");
		if (!*at || (ordered && !fits))
			return reading;
	}
}

static struct reading read_value(const struct word *word)
{
	const struct boot_option *option = &boot_options[word->key];

	if (word->value && option->syntax >= SYNTAX_LIST)
		return read_list(option, word->value);

	const struct spelling *spelling =
		word->value && !*word->value ? NULL
					     : spelling_at(option, word->value ? word->value : "");

	return spelling ? (struct reading){ spelling->value, .is_whole = true }
			: (struct reading){ 0 };
}

/* What a kernel without attack vectors makes of a word, or ASK_NOTHING if it passes over it. */
static enum boot_value read_as_older(const struct word *word, struct reading reading, bool for_init)
{
	const struct boot_option *option = &boot_options[word->key];

	if (option->syntax == SYNTAX_SEARCHED) {
		const bool takes_value = *option->spellings->text;

		if (!word->is_plain || takes_value != (word->value != NULL))
			return ASK_NOTHING;
		return reading.value ? reading.value : ASK_AUTO;
	}
	if (for_init || (option->syntax == SYNTAX_VECTORS && reading.value &&
			 !g_str_equal(spelling_at(option, word->value)->text, word->value)))
		return ASK_NOTHING;
	return reading.value;
}

static void add_word(struct cmdline *cmdline, const struct word *word, bool for_init)
{
	const enum boot_key key = word->key;
	const struct reading reading = read_value(word);
	const enum boot_value older = read_as_older(word, reading, for_init);

	if (older)
		cmdline->asks_older[key] = older;
	if (for_init)
		return;
	/* Once SMT is forced off, it stays so. */
	if (reading.value && !(key == BOOT_NOSMT && cmdline->asks[key] == ASK_FORCE))
		cmdline->asks[key] = reading.value;
	if (reading.value == ASK_NUMBER)
		cmdline->numbers[key] = (uint32_t)g_ascii_strtoull(word->value, NULL, 10);
	add_modifiers(&cmdline->modifiers[key], reading.modifiers);
}

void cmdline_add(struct cmdline *cmdline, const char *text)
{
	g_auto(GStrv) words = cmdline_words(text);
	struct cmdline added = { 0 };
	bool for_init = false;

	for (char **each = words; *each; each++) {
		g_auto(Word) word = word_of(*each);

		for_init |= g_str_equal(*each, END_OF_OPTIONS);
		if (word.key < BOOT_KEYS)
			add_word(&added, &word, for_init);
	}
	for (size_t key = 0; key < BOOT_KEYS; key++) {
		const enum boot_value older =
			added.asks_older[key] ? added.asks_older[key] : ASK_AUTO;

		if (!added.asks[key] && !added.asks_older[key] && !added.modifiers[key])
			continue;
		cmdline->asks[key] = added.asks[key];
		cmdline->asks_older[key] =
			older == added.asks[key] || key == BOOT_NOSMT ? ASK_NOTHING : older;
		cmdline->modifiers[key] = added.modifiers[key];
		cmdline->numbers[key] = added.numbers[key];
	}
}

void cmdline_set(struct cmdline *cmdline, enum boot_key key, enum boot_value value)
{
	cmdline->asks[key] = value;
	cmdline->asks_older[key] = ASK_NOTHING;
	cmdline->modifiers[key] = 0;
}

static void append_option(GString *text, const struct cmdline *cmdline, enum boot_key key)
{
	const struct spelling *spellings = boot_options[key].spellings;
	const enum boot_value value = cmdline->asks[key] ? cmdline->asks[key] : ASK_AUTO;
	const struct spelling *first = spellings;

	while (first->text && first->value != value)
		first++;
	if (!first->text)
		return;
	g_string_append_printf(text, "%s%s", text->len ? " " : "", boot_options[key].name);
	if (value == ASK_NUMBER)
		g_string_append_printf(text, "=%u", cmdline->numbers[key]);
	else if (*first->text)
		g_string_append_printf(text, "=%s", first->text);
	for (const struct spelling *each = spellings; each->text; each++)
		if (!each->value && (each->modifiers & cmdline->modifiers[key] & ~first->modifiers))
			g_string_append_printf(text, ",%s", each->text);
}

char *cmdline_text(const struct cmdline *cmdline)
{
	GString *text = g_string_new(NULL);

	for (enum boot_key key = 0; key < BOOT_KEYS; key++)
		if (cmdline->asks[key] || cmdline->modifiers[key])
			append_option(text, cmdline, key);
	return g_string_free(text, FALSE);
}

char *cmdline_our_part(const char *text)
{
	g_auto(GStrv) words = cmdline_words(text);
	GString *ours = g_string_new(NULL);
	size_t length = 0;

	for (char **word = words; *word; word++) {
		const bool is_ours = cmdline_key_of(*word) < BOOT_KEYS;

		if (is_ours || g_str_equal(*word, END_OF_OPTIONS))
			g_string_append_printf(ours, "%s%s", ours->len ? " " : "", *word);
		length = is_ours ? ours->len : length;
	}
	return g_string_free(g_string_truncate(ours, length), FALSE);
}

char *boot_option_values(const struct boot_option *option)
{
	GString *text = g_string_new(NULL);

	for (const struct spelling *each = option->spellings; each->text; each++) {
		if (text->len && !each->value && each[-1].value)
			g_string_append(text, ", and after commas any of ");
		else if (text->len)
			g_string_append(text, *each[-1].text ? " | " : " or ");
		if (*each->text == 'N')
			g_string_append(text, "a small whole number");
		else
			g_string_append(text, *each->text ? each->text : "no value");
	}
	return g_string_free(text, FALSE);
}

/* A short name is a slip away from too many of Linux's own. */
static bool is_near(const char *name, const struct boot_option *option)
{
	enum {
		SHORTEST = 5,
		SHORTEST_START = 7,
		LONG = 10
	};
	const size_t length = strlen(option->name);

	return (length >= SHORTEST &&
		spelling_edits(name, option->name) <= 1U + (length >= LONG)) ||
	       (strlen(name) >= SHORTEST_START && g_str_has_prefix(option->name, name));
}

static bool check_name(const char *name, GError **error)
{
	/* Linux's own, from Documentation/admin-guide/kernel-parameters.txt. */
	static const char *const look_alikes[] = { "nospectre_v1", "nosmp", NULL };
	const char *ours[BOOT_KEYS + 1] = { NULL };

	for (size_t key = 0; key < BOOT_KEYS && !g_strv_contains(look_alikes, name); key++) {
		ours[key] = boot_options[key].name;
		if (is_near(name, &boot_options[key]))
			return fail(error, "unknown boot option '%s' (did you mean '%s'?)", name,
				    ours[key]);
	}
	return !g_str_has_prefix(name, "ibpbsim.") ||
	       choose("boot option", name, ours + FIRST_PATCH_KEY, &(guint){ 0 }, error);
}

bool cmdline_check(const char *text, GError **error)
{
	g_auto(GStrv) words = cmdline_words(text);

	for (char **each = words; *each && !g_str_equal(*each, END_OF_OPTIONS); each++) {
		g_auto(Word) word = word_of(*each);

		if (word.key == BOOT_KEYS && !check_name(word.name, error))
			return false;
		if (word.key < BOOT_KEYS && !read_value(&word).is_whole) {
			g_autofree char *values = boot_option_values(&boot_options[word.key]);

			return fail(error, "%s takes %s, not '%s'", word.name, values,
				    word.value ? word.value : "");
		}
	}
	return true;
}
