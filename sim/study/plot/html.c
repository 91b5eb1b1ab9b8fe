#include "sim/study/plot/html.h"

#include "sim/base/text.h"

void html_element(GString *html, const char *tag, const char *attributes, const char *bytes)
{
	g_autofree char *text = text_printable(bytes ? bytes : "");
	g_autofree char *escaped = g_markup_escape_text(text, -1);

	g_string_append_printf(html, "<%s%s>%s</%s>", tag, attributes, escaped, tag);
}

void html_table(GString *html, const struct table *table)
{
	g_string_append(html, "<div class=\"table\"><table>\n");
	for (uint32_t line = 0; line <= table->rows; line++) {
		g_string_append(html, "<tr>");
		for (uint32_t column = 0; column < table->columns->len; column++)
			html_element(html, line ? "td" : "th",
				     table_is_figure(table, column) ? " class=\"figure\"" : "",
				     line ? table_cell(table, line - 1, column)->text
					  : table->columns->pdata[column]);
		g_string_append(html, "</tr>\n");
	}
	g_string_append(html, "</table></div>\n");
}

void html_folded_table(GString *html, const char *title, const struct table *table)
{
	html_element(g_string_append(html, "<details>"), "summary", "", title);
	html_table(html, table);
	g_string_append(html, "</details>\n");
}
