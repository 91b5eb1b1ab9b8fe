#include "sim/base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

char *text_printable(const char *bytes)
{
	GString *out = g_string_new(NULL);

	while (*bytes) {
		const gunichar character = g_utf8_get_char_validated(bytes, -1);

		if (g_unichar_validate(character) && g_unichar_isprint(character) &&
		    g_unichar_type(character) != G_UNICODE_LINE_SEPARATOR &&
		    g_unichar_type(character) != G_UNICODE_PARAGRAPH_SEPARATOR) {
			g_string_append_unichar(out, character);
			bytes = g_utf8_next_char(bytes);
		} else {
			g_string_append_printf(out, "\\x%02x", (uint8_t)*bytes++);
		}
	}
	return g_string_free(out, FALSE);
}

char *text_list(const char *const *items)
{
	GString *list = g_string_new(*items);

	while (*items && *++items)
		g_string_append_printf(list, "%s%s", items[1] ? ", " : " and ", *items);
	return g_string_free(list, FALSE);
}

char *text_squeezed(const char *text)
{
	GString *squeezed = g_string_new(NULL);

	for (; *text; text++)
		if (g_ascii_isalnum(*text) || *text == '+')
			g_string_append_c(squeezed, g_ascii_tolower(*text));
	return g_string_free(squeezed, FALSE);
}

char *text_count(uint64_t count)
{
	GString *out = g_string_new(NULL);

	g_string_printf(out, "%" PRIu64, count);
	for (gssize at = (gssize)out->len - 3; at > 0; at -= 3)
		g_string_insert_c(out, at, ',');
	return g_string_free(out, FALSE);
}

char *text_quantity(uint64_t count, const char *one, const char *many)
{
	g_autofree char *number = text_count(count);

	return g_strdup_printf("%s %s", number, count == 1 ? one : many);
}

char *text_duration(double ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	if (ns == 0)
		return g_strdup("0");
	for (; ns >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
		ns /= 1000;
	return g_strdup_printf("%.*f %s", (ns < 99.95) + (ns < 9.995), ns, units[unit]);
}

static size_t character_width(const char *at)
{
	/* GLib searches tables for each character, which shows in a report of many thousand lines.
	 */
	if (g_ascii_isprint(*at))
		return 1;

	const gunichar character = g_utf8_get_char(at);

	return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

static size_t width_up_to(const char *text, const char *end)
{
	size_t width = 0;

	for (; text < end; text = g_utf8_next_char(text))
		width += character_width(text);
	return width;
}

size_t text_width(const char *text)
{
	return width_up_to(text, text + strlen(text));
}

void text_append_wrapped(GString *out, const char *lead, const char *text, size_t width)
{
	const size_t indent = text_width(lead);
	size_t column = indent;

	g_string_append(out, lead);
	while (*text) {
		const char *end = text + strcspn(text, " ");
		bool breaks = column > indent && column + 1 + width_up_to(text, end) > width;

		if (column > indent && !breaks) {
			g_string_append_c(out, ' ');
			column++;
		}
		for (; text < end; text = g_utf8_next_char(text)) {
			if (breaks || (column > indent && column + character_width(text) > width)) {
				g_string_append_printf(out, "\n%*s", (int)indent, "");
				column = indent;
				breaks = false;
			}
			g_string_append_len(out, text, g_utf8_next_char(text) - text);
			column += character_width(text);
		}
		text += *text == ' ';
	}
	g_string_append_c(out, '\n');
}

char *text_result(int32_t result)
{
	static const char *const names[] = { [EPERM] = "EPERM",
					     [ENXIO] = "ENXIO",
					     [ENODEV] = "ENODEV",
					     [EINVAL] = "EINVAL",
					     [ERANGE] = "ERANGE" };

	if (result < 0 && result > -(int32_t)G_N_ELEMENTS(names) && names[-result])
		return g_strdup(names[-result]);
	return g_strdup_printf("%d", result);
}

void text_append_word(GString *line, const char *word)
{
	g_autofree char *printable = text_printable(word);

	if (g_regex_match_simple("^[\\w@%+=:,./-]+\\z", word, G_REGEX_RAW, 0) &&
	    g_str_is_ascii(word)) {
		g_string_append(line, word);
	} else if (g_str_equal(printable, word)) {
		g_autofree char *quoted = g_shell_quote(word);

		g_string_append(line, quoted);
	} else {
		/* Only in $'...' can any byte be spelt printably. */
		g_string_append(line, "$'");
		for (; *word; word++)
			g_string_append_printf(line, g_ascii_isalnum(*word) ? "%c" : "\\%03o",
					       (guchar)*word);
		g_string_append_c(line, '\'');
	}
}

char *text_command(char *const *arguments)
{
	GString *line = g_string_new("ibpbsim");

	for (; *arguments; arguments++)
		text_append_word(g_string_append_c(line, ' '), *arguments);
	return g_string_free(line, FALSE);
}

void texts_add_once(GPtrArray *texts, char *text)
{
	if (text && !g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL))
		g_ptr_array_add(texts, text);
	else
		g_free(text);
}
