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
