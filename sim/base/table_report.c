#include "sim/base/table_report.h"

#include <math.h>
#include <string.h>

#include "sim/base/csv.h"
#include "sim/base/grid.h"
#include "sim/base/text.h"

void table_json(const struct table *table, const char *key, struct json *json)
{
	json_open_array(json, key);
	for (uint32_t row = 0; row < table->rows; row++) {
		json_open_object(json, NULL);
		for (uint32_t column = 0; column < table->columns->len; column++) {
			const struct table_cell *cell = table_cell(table, row, column);

			if (isnan(cell->number))
				json_string(json, table->columns->pdata[column], cell->text);
			else
				json_number_if(json, table->columns->pdata[column], true,
					       cell->number);
		}
		json_close_object(json);
	}
	json_close_array(json);
}

void table_csv(const struct table *table, GString *out)
{
	for (uint32_t column = 0; column < table->columns->len; column++)
		csv_text(out, table->columns->pdata[column]);
	csv_end_line(out);
	for (uint32_t row = 0; row < table->rows; row++) {
		for (uint32_t column = 0; column < table->columns->len; column++) {
			const struct table_cell *cell = table_cell(table, row, column);

			if (isnan(cell->number))
				csv_text(out, cell->text ? cell->text : "");
			else
				csv_number_if(out, true, cell->number);
		}
		csv_end_line(out);
	}
}

void table_json_alone(const struct table *table, const char *key, GString *out)
{
	struct json json = { .out = out };

	json_open_object(&json, NULL);
	table_json(table, key, &json);
	json_close_object(&json);
}

/* How a language for documents writes a table. */
struct markup {
	void (*escape)(GString *out, char byte);
	const char *start; /* of a line */
	const char *between;
	const char *end;
};

static void append_escaped(GString *out, const struct markup *markup, const char *bytes)
{
	g_autofree char *text = text_printable(bytes ? bytes : "");

	for (const char *at = text; *at; at++)
		markup->escape(out, *at);
}

/* Without a row, the titles. */
static void append_line(GString *out, const struct markup *markup, const struct table *table,
			const uint32_t *row)
{
	for (uint32_t column = 0; column < table->columns->len; column++)
		append_escaped(g_string_append(out, column ? markup->between : markup->start),
			       markup,
			       row ? table_cell(table, *row, column)->text
				   : table->columns->pdata[column]);
	g_string_append(out, markup->end);
}

static void escape_markdown(GString *out, char byte)
{
	if (strchr("\\`*_[]<>|&~#!$@:^{}", byte))
		g_string_append_c(out, '\\');
	g_string_append_c(out, byte);
}

void table_markdown(const struct table *table, const char *legend, GString *out)
{
	static const struct markup markdown = { escape_markdown, "| ", " | ", " |\n" };

	append_line(out, &markdown, table, NULL);
	for (uint32_t column = 0; column < table->columns->len; column++)
		g_string_append(out, table_is_figure(table, column) ? "|--:" : "|---");
	g_string_append(out, "|\n");
	for (uint32_t row = 0; row < table->rows; row++)
		append_line(out, &markdown, table, &row);
	append_escaped(g_string_append_c(out, '\n'), &markdown, legend);
	g_string_append_c(out, '\n');
}

/* These need no package, and work in any font encoding. */
static void escape_latex(GString *out, char byte)
{
	static const char *const commands[128] = {
		['\\'] = "\\textbackslash{}",  ['~'] = "\\textasciitilde{}",
		['^'] = "\\textasciicircum{}", ['<'] = "\\textless{}",
		['>'] = "\\textgreater{}",     ['|'] = "\\textbar{}",
		['`'] = "\\textasciigrave{}",  ['\''] = "\\textquotesingle{}",
		['"'] = "\\texttt{\\char34}",
	};

	if ((guchar)byte < G_N_ELEMENTS(commands) && commands[(guchar)byte])
		g_string_append(out, commands[(guchar)byte]);
	else if (strchr("#$%&_{}", byte))
		g_string_append_printf(out, "\\%c", byte);
	/* After a line's end, [ and * would be its arguments. Two hyphens would make a dash. */
	else if (strchr("[*", byte) || (byte == '-' && out->str[out->len - 1] == '-'))
		g_string_append_printf(out, "{}%c", byte);
	else
		g_string_append_c(out, byte);
}

void table_latex(const struct table *table, const char *legend, GString *out)
{
	static const struct markup latex = { escape_latex, "", " & ", " \\\\\n" };

	g_string_append(out, "\\begin{tabular}{");
	for (uint32_t column = 0; column < table->columns->len; column++)
		g_string_append_c(out, table_is_figure(table, column) ? 'r' : 'l');
	append_line(g_string_append(out, "}\n\\hline\n"), &latex, table, NULL);
	g_string_append(out, "\\hline\n");
	for (uint32_t row = 0; row < table->rows; row++)
		append_line(out, &latex, table, &row);
	append_escaped(
		g_string_append(out,
				"\\hline\n\\end{tabular}\n\n\\smallskip\\noindent{\\footnotesize "),
		&latex, legend);
	g_string_append(out, "\\par}\n");
}

void table_grid(const struct table *table, GString *out)
{
	struct grid *grid = grid_new();

	for (uint32_t line = 0; line <= table->rows; line++) {
		for (uint32_t column = 0; column < table->columns->len; column++) {
			if (column == (uint32_t)g_bit_nth_lsf(table->figures, -1))
				grid_end_keys(grid);
			(table_is_figure(table, column) ? grid_right : grid_left)(
				grid, line ? table_cell(table, line - 1, column)->text
					   : table->columns->pdata[column]);
		}
		grid_end_line(grid);
	}
	grid_finish(grid, out);
}
