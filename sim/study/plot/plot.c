#include "sim/study/plot/plot.h"

#include <math.h>
#include <string.h>

#include "sim/base/text.h"

struct plot *plot_new(const char *caption_format, ...)
{
	struct plot *figure = g_new(struct plot, 1);
	va_list arguments;

	va_start(arguments, caption_format);
	*figure = (struct plot){ g_string_new(NULL), g_string_new(NULL),
				 g_strdup_vprintf(caption_format, arguments), 2.1 };
	va_end(arguments);
	return figure;
}

void plot_free(struct plot *figure)
{
	if (!figure)
		return;
	g_string_free(figure->script, TRUE);
	g_string_free(figure->data, TRUE);
	g_free(figure->caption);
	g_free(figure);
}

/*
 * Between quotes, gnuplot runs what is in backquotes, unless they are escaped in octal. It takes a
 * digit that follows for part of the escape.
 */
void plot_quote(GString *script, const char *bytes)
{
	bool escaped = false;

	g_string_append_c(script, '"');
	for (; *bytes; bytes++) {
		escaped = g_ascii_isdigit(*bytes)
				  ? escaped
				  : !g_ascii_isalpha(*bytes) && !strchr(" +,-./:=_()[]", *bytes);
		g_string_append_printf(script, escaped ? "\\%03o" : "%c", (guchar)*bytes);
	}
	g_string_append_c(script, '"');
}

static void append_text(GString *script, const char *bytes)
{
	g_autofree char *text = text_printable(bytes);

	plot_quote(script, text);
}

void plot_strings(struct plot *figure, const char *array, const GPtrArray *strings)
{
	g_string_append_printf(figure->script, "array %s[%u]\n", array, MAX(strings->len, 1));
	for (guint i = 0; i < strings->len; i++) {
		g_autofree char *element = g_strdup_printf("%s[%u]", array, i + 1);

		plot_string(figure, element, strings->pdata[i]);
	}
}

void plot_string(struct plot *figure, const char *variable, const char *bytes)
{
	g_string_append_printf(figure->script, "%s = ", variable);
	append_text(figure->script, bytes);
	g_string_append_c(figure->script, '\n');
}

bool has_long_name(const GPtrArray *names)
{
	for (guint i = 0; i < names->len; i++)
		if (strlen(names->pdata[i]) > 18)
			return true;
	return false;
}

void plot_fit_key(struct plot *figure, const GPtrArray *names, uint32_t others)
{
	const uint32_t columns = has_long_name(names) ? 1 : 2;
	const uint32_t rows = (names->len + others + columns - 1) / columns;

	g_string_append_printf(figure->script, "set key maxrows %u\nset tmargin %g\n", rows,
			       1 + 1.05 * rows);
	figure->height += 0.15 * rows;
}

void plot_number(struct plot *figure, const char *variable, double value)
{
	g_string_append_printf(figure->script, "%s = %g\n", variable, value);
}

struct plot *plot_finish(struct plot *figure, const char *script)
{
	g_string_append_printf(figure->script, "\n%s", builtin_find(builtin_scripts, script)->text);
	return figure;
}

void plot_x_up_to(struct plot *figure, double end)
{
	const double least = MAX(end, 1e-6) / (end < 1e5 ? 5 : 3);
	const double power = pow(10, floor(log10(least)));
	const double factor = least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10;

	g_string_append_printf(figure->script, "set xrange [0:%g]\nset xtics %g\n", MAX(end, 1e-6),
			       factor * power);
}

void plot_row(struct plot *figure, const double *values, size_t count, const char *name)
{
	g_autofree char *text = text_printable(name);
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	for (size_t i = 0; i < count; i++)
		g_string_append_printf(figure->data, "%s\t",
				       isfinite(values[i]) ? g_ascii_formatd(digits, sizeof(digits),
									     "%.9g", values[i])
							   : "NaN");
	g_string_append_printf(figure->data, "# %s\n", text);
}

uint32_t place_of(GPtrArray *names, const char *name)
{
	guint index = names->len;

	if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, &index))
		g_ptr_array_add(names, (gpointer)name);
	return index + 1;
}
