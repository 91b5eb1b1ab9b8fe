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
				 .caption = g_strdup_vprintf(caption_format, arguments) };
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
	table_free(figure->table);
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

void plot_string(struct plot *figure, const char *variable, const char *bytes)
{
	g_string_append_printf(figure->script, "%s = ", variable);
	append_text(figure->script, bytes);
	g_string_append_c(figure->script, '\n');
}

void plot_frame(struct plot *figure, struct box area, double bottom_margin)
{
	/* Every terminal then has a whole number of pixels. */
	figure->height = ceil(20 * (area.bottom + bottom_margin)) / 20;
	figure->area = area;
	g_string_append_printf(figure->script,
			       "set lmargin at screen %.4f\nset rmargin at screen %.4f\n"
			       "set tmargin at screen %.4f\nset bmargin at screen %.4f\n",
			       area.left / COLUMN_INCHES, area.right / COLUMN_INCHES,
			       1 - area.top / figure->height, 1 - area.bottom / figure->height);
}

/* By the widths of DejaVu Sans, which is as wide as any usual font. */
double text_inches(const char *bytes)
{
	g_autofree char *text = text_printable(bytes);
	double ems = 0;

	for (const char *at = text; *at; at = g_utf8_next_char(at))
		ems += strchr(" ,.:;'|ijl", *at)  ? 0.32
		       : strchr("()[]-/frt", *at) ? 0.41
		       : strchr("mwMW%@~+=<>#&", *at) || g_unichar_iswide(g_utf8_get_char(at))
			       ? 0.95
		       : g_ascii_isupper(*at) ? 0.72
					      : 0.64;
	return 0.1 * ems;
}

/* Names that differ mostly do so at one end, so the middle goes. */
char *text_within(const char *bytes, double inches)
{
	g_autofree char *whole = text_printable(bytes);
	const glong length = g_utf8_strlen(whole, -1);
	char *text = g_strdup(whole);

	for (glong kept = MIN(length - 1, 80); kept > 1 && text_inches(text) > inches; kept--) {
		g_autofree char *start = g_utf8_substring(whole, 0, kept / 2);

		g_free(text);
		text = g_strconcat(start, "\u2026",
				   g_utf8_offset_to_pointer(whole, length - (kept + 1) / 2), NULL);
	}
	return text;
}

static void append_point(struct plot *figure, struct point point)
{
	g_string_append_printf(figure->script, "screen %.4f, screen %.4f", point.x / COLUMN_INCHES,
			       1 - point.y / figure->height);
}

void plot_label(struct plot *figure, struct point at, const char *style, const char *bytes)
{
	append_text(g_string_append(figure->script, "set label "), bytes);
	g_string_append(figure->script, " at ");
	append_point(figure, at);
	g_string_append_printf(figure->script, " front %s\n", style);
}

void plot_line(struct plot *figure, struct point from, struct point to, const char *style)
{
	g_string_append(figure->script, "set arrow from ");
	append_point(figure, from);
	g_string_append(figure->script, " to ");
	append_point(figure, to);
	g_string_append_printf(figure->script, " nohead %s\n", style);
}

void plot_swatch(struct plot *figure, struct box box, uint32_t colour)
{
	g_string_append(figure->script, "set object rectangle from ");
	append_point(figure, (struct point){ box.left, box.bottom });
	g_string_append(figure->script, " to ");
	append_point(figure, (struct point){ box.right, box.top });
	g_string_append_printf(figure->script,
			       " front noclip fillcolor rgb '#%06X' fillstyle solid noborder\n",
			       colour);
}

double plot_key(struct plot *figure, const struct key_item *items, size_t count)
{
	static const double swatch = 0.14;
	struct point at = { EDGE_INCHES, EDGE_INCHES + LINE_INCHES / 2 };

	for (const struct key_item *item = items; item < items + count; item++) {
		g_autofree char *name = text_within(item->name, COLUMN_INCHES - 2 * swatch);
		const double width = swatch + text_inches(name);

		if (at.x > EDGE_INCHES && at.x + width > COLUMN_INCHES - EDGE_INCHES)
			at = (struct point){ EDGE_INCHES, at.y + LINE_INCHES };
		if (figure) {
			const double half_width = item->shape == SHAPE_UPRIGHT ? 0.008 : 0.05;
			const double half_height = item->shape == SHAPE_FLAT ? 0.015 : 0.04;

			plot_swatch(figure,
				    (struct box){ at.x + 0.05 - half_width, at.y - half_height,
						  at.x + 0.05 + half_width, at.y + half_height },
				    item->colour);
			plot_label(figure, (struct point){ at.x + swatch, at.y }, "left", name);
		}
		at.x += width + 0.12;
	}
	return at.y + LINE_INCHES / 2;
}

/* Okabe and Ito's palette ("Color Universal Design", 2008), and then Paul Tol's muted one. */
uint32_t policy_colour(const char *policy)
{
	static const struct {
		const char *policy;
		uint32_t colour;
	} colours[] = {
		{ "prctl", 0x0072B2 },	 { "rfc-v2", 0xE69F00 }, { "tight", 0x009E73 },
		{ "domains", 0xCC79A7 }, { "on", 0xD55E00 },	 { "seccomp", 0x56B4E9 },
		{ "off", 0x999999 },	 { "floor", 0x555555 },	 { "recorded", 0x5B4BB5 },
		{ "in-out", 0x999933 },
	};
	static const uint32_t spare[] = { 0x882255, 0x44AA99, 0xAA4499, 0x117733,
					  0xCC6677, 0x8C510A, 0x6699CC };

	for (size_t i = 0; i < G_N_ELEMENTS(colours); i++)
		if (g_str_equal(colours[i].policy, policy))
			return colours[i].colour;
	return spare[g_str_hash(policy) % G_N_ELEMENTS(spare)];
}

void plot_number(struct plot *figure, const char *variable, double value)
{
	g_string_append_printf(figure->script, "%s = %.9g\n", variable, value);
}

struct plot *plot_finish(struct plot *figure, const char *script)
{
	g_string_append_printf(figure->script, "\n%s", builtin_find(builtin_scripts, script)->text);
	return figure;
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
