#include "sim/base/csv.h"

#include <inttypes.h>
#include <string.h>

#include "sim/base/text.h"

void csv_text(GString *out, const char *bytes)
{
	g_autofree char *text = text_printable(bytes);
	const char first = text[strspn(text, " ")];
	const char *quote = strpbrk(text, ",;\"") ? "\"" : "";

	g_string_append(out, quote);
	if (first && strchr("=+-@", first))
		g_string_append_c(out, '\'');
	for (const char *at = text; *at; at++) {
		if (*at == '"')
			g_string_append_c(out, '"');
		g_string_append_c(out, *at);
	}
	g_string_append(out, quote);
	g_string_append_c(out, ',');
}

void csv_count_if(GString *out, bool known, uint64_t value)
{
	if (known)
		g_string_append_printf(out, "%" PRIu64, value);
	g_string_append_c(out, ',');
}

void csv_number_if(GString *out, bool known, double value)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	if (known)
		g_string_append(out, g_ascii_formatd(text, sizeof(text), "%.12g", value));
	g_string_append_c(out, ',');
}

void csv_end_line(GString *out)
{
	out->str[out->len - 1] = '\n';
}

/* Returns where the field ends. */
static const char *read_field(const char *at, char separator, GStrvBuilder *row)
{
	g_autoptr(GString) field = g_string_new(NULL);

	at += strspn(at, " ");

	bool is_quoted = *at == '"';

	for (at += is_quoted; *at && (is_quoted || (*at != separator && !strchr("\r\n", *at)));
	     at++) {
		if (is_quoted && *at == '"' && at[1] != '"')
			is_quoted = false;
		else
			g_string_append_c(field, *(at += is_quoted && *at == '"'));
	}
	g_string_replace(field, "\xc2\xa0", " ", 0);
	g_strv_builder_add(row, g_strstrip(field->str));
	return at;
}

GPtrArray *csv_read(const char *text, char separator)
{
	static const char bom[] = "\xef\xbb\xbf";
	GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);

	for (text += g_str_has_prefix(text, bom) ? strlen(bom) : 0; *text;) {
		g_autoptr(GStrvBuilder) row = g_strv_builder_new();

		while (*(text = read_field(text, separator, row)) == separator)
			text++;
		g_ptr_array_add(rows, g_strv_builder_end(row));
		text += *text == '\r';
		text += *text == '\n';
	}
	return rows;
}
