#include "models/cmdline.h"

#include <string.h>

GStrv cmdline_words(const char *text)
{
	g_autofree char *lower = g_ascii_strdown(text ? text : "", -1);

	return g_regex_split_simple("\\s+", g_strstrip(lower), G_REGEX_RAW, 0);
}

static const char *value_of(const char *word)
{
	return strchr(word, '=') ? strchr(word, '=') + 1 : "";
}

/* BOOT_KEYS, and an error that lists the options, if the word names none of them. */
static enum boot_key key_of(const char *word, GError **error)
{
	g_autofree char *name = g_strndup(word, strcspn(word, "="));
	const char *names[BOOT_KEYS + 1] = { NULL };
	guint key = BOOT_KEYS;

	for (size_t i = 0; i < BOOT_KEYS; i++)
		names[i] = boot_options[i].name;
	choose("boot option", name, names, &key, error);
	return key;
}

/* NULL if the option takes no such value. */
static const struct spelling *spelling_of(enum boot_key key, const char *word)
{
	const char *value = value_of(word);
	const bool is_number = g_ascii_string_to_unsigned(value, 10, 0, UINT8_MAX, NULL, NULL);

	for (const struct spelling *each = boot_options[key].spellings; each->text; each++)
		if (g_str_equal(each->text, is_number && *each->text == 'N' ? "N" : value))
			return g_str_has_suffix(word, "=") ? NULL : each;
	return NULL;
}

enum boot_key cmdline_add_word(struct cmdline *cmdline, const char *word)
{
	const enum boot_key key = key_of(word, NULL);

	if (key == BOOT_KEYS)
		return key;

	const struct spelling *spelling = spelling_of(key, word);

	/* Linux warns of a value that it does not know, and chooses for itself. */
	cmdline->asks[key] = spelling ? spelling->value : ASK_AUTO;
	cmdline->numbers[key] = (uint32_t)g_ascii_strtoull(value_of(word), NULL, 10);
	return key;
}

void cmdline_add(struct cmdline *cmdline, const char *text)
{
	g_auto(GStrv) words = cmdline_words(text);

	for (char **word = words; *word; word++)
		cmdline_add_word(cmdline, *word);
}

char *cmdline_text(const struct cmdline *cmdline)
{
	GString *text = g_string_new(NULL);

	for (size_t key = 0; key < BOOT_KEYS; key++) {
		const struct spelling *each = boot_options[key].spellings;

		while (each->text && each->value != cmdline->asks[key])
			each++;
		if (!each->text)
			continue;
		g_string_append_printf(text, "%s%s", text->len ? " " : "", boot_options[key].name);
		if (each->value == ASK_NUMBER)
			g_string_append_printf(text, "=%u", cmdline->numbers[key]);
		else if (*each->text)
			g_string_append_printf(text, "=%s", each->text);
	}
	return g_string_free(text, FALSE);
}

char *boot_option_values(const struct boot_option *option)
{
	GString *text = g_string_new(NULL);

	for (const struct spelling *each = option->spellings; each->text; each++) {
		if (text->len)
			g_string_append(text, *each[-1].text ? " | " : " or ");
		if (*each->text == 'N')
			g_string_append(text, "a small whole number");
		else
			g_string_append(text, *each->text ? each->text : "no value");
	}
	return g_string_free(text, FALSE);
}

bool cmdline_check(const char *text, GError **error)
{
	g_auto(GStrv) words = cmdline_words(text);

	for (char **word = words; *word; word++) {
		const enum boot_key key = key_of(*word, error);

		if (key == BOOT_KEYS)
			return false;
		if (!spelling_of(key, *word)) {
			g_autofree char *values = boot_option_values(&boot_options[key]);

			return fail(error, "%s takes %s, not '%s'", boot_options[key].name, values,
				    value_of(*word));
		}
	}
	return true;
}
