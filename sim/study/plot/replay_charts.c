/* The figures time and pairs. */
#include <math.h>

#include "sim/base/text.h"
#include "sim/study/plot/drawing.h"
#include "sim/study/plot/scale.h"

#define STRIP_INCHES 0.3

static double rate_at(const struct table *bins, uint32_t row)
{
	return 1e9 * table_number(bins, row, "ibpb") / table_number(bins, row, "width_ns");
}

/* A burst far above the usual rate would flatten all else. */
static struct scale scale_of_rates(const struct table *bins)
{
	struct scale scale = SCALE_FROM_ZERO;
	uint32_t busy = 0;
	uint32_t flat = 0;

	for (uint32_t row = 0; row < bins->rows; row++)
		scale_include(&scale, rate_at(bins, row));
	for (uint32_t row = 0; row < bins->rows; row++) {
		busy += rate_at(bins, row) > 0;
		flat += rate_at(bins, row) > 0 && rate_at(bins, row) < scale.most / 20;
	}
	scale_choose(&scale, 2 * flat > busy ? 1 : (double)INFINITY);
	return scale;
}

static void name_strip(struct plot *figure, const struct table *bins, uint32_t row, double top)
{
	g_autofree char *label = text_within(table_text(bins, row, "label"), 1.3);
	g_autofree char *total = count_label(bins, row, "total", "accuracy");
	g_autofree char *peak = amount_text(table_number(bins, row, "peak"));
	g_autofree char *values = g_strdup_printf("%s in all, peak %s/s", total, peak);
	const double y = top + 0.6 * LINE_INCHES;

	plot_label(figure, (struct point){ figure->area.left + EDGE_INCHES, y },
		   "left font 'sans-serif Bold'", label);
	plot_label(figure, (struct point){ figure->area.right, y }, "right", values);
	table_add_text(figure->table, table_text(bins, row, "label"));
	table_add_text(figure->table, total);
	table_add_text(figure->table, peak);
}

/* Each policy has a strip of its own, as policies are often equal. All have the same scale. */
struct plot *draw_rates(const struct drawing *drawing, GError **error)
{
	const struct table *bins = drawing->data;
	const double strips = table_number(bins, bins->rows - 1, "strip");
	const double pitch =
		fmin(STRIP_INCHES + 1.3 * LINE_INCHES, (PAGE_INCHES - 0.1 - AXIS_INCHES) / strips);
	const double strip = pitch - 1.3 * LINE_INCHES;
	const double unit_ns = table_number(bins, 0, "end_ns") < 1e9 ? 1e6 : 1e9;
	const struct scale rates = scale_of_rates(bins);
	const struct scale time = { .most = table_number(bins, 0, "end_ns") / unit_ns };

	if (strip < LINE_INCHES) {
		g_set_error(error, IBPBSIM_ERROR, IBPBSIM_ERROR_NO_DATA,
			    "%.0f policies do not fit on a page; choose some with --policy",
			    strips);
		return NULL;
	}

	struct plot *figure = plot_new(
		"Barriers over time, with the same scale for each policy: %s.%s", drawing->subject,
		table_number(bins, 0, "runs") > 1 ? " This is the first of its runs." : "");
	g_autofree char *most = brief_number(rates.most);

	figure->table = table_new();
	table_add_column(figure->table, "policy");
	table_add_figure_column(figure->table, "IBPBs");
	table_add_figure_column(figure->table, "peak, per second");
	plot_frame(figure,
		   (struct box){ 0.56, EDGE_INCHES, COLUMN_INCHES - 0.1,
				 EDGE_INCHES + strips * pitch },
		   AXIS_INCHES);
	g_string_append(figure->data,
			"# strip, colour, a stretch's start and end, IBPBs a second in it\n");
	for (uint32_t row = 0; row < bins->rows; row++) {
		const double place = table_number(bins, row, "strip");
		const double start_ns = table_number(bins, row, "start_ns");

		if (!row || place > table_number(bins, row - 1, "strip"))
			name_strip(figure, bins, row, EDGE_INCHES + (place - 1) * pitch);
		PLOT_ROW(figure, table_text(bins, row, "label"), place,
			 policy_colour(table_text(bins, row, "policy")), start_ns / unit_ns,
			 (start_ns + table_number(bins, row, "width_ns")) / unit_ns,
			 rate_at(bins, row));
	}
	plot_axis(figure, 'x', &time, unit_ns < 1e9 ? "time (ms)" : "time (s)");
	plot_scale(figure, 'y', &rates);
	plot_title(figure, 'y',
		   rates.is_log ? "IBPBs (per second), log scale" : "IBPBs (per second)");
	plot_string(figure, "most", rates.most > 0 ? most : "");
	plot_number(figure, "strips", strips);
	plot_number(figure, "filled", strip / pitch);
	return plot_finish(figure, "time");
}

static struct table *table_of_pairs(const struct table *cells)
{
	struct table *table = table_new();

	table_add_column(table, "from");
	table_add_column(table, "to");
	table_add_figure_column(table, "IBPBs");
	for (uint32_t place = 1; place <= 12; place++) {
		for (uint32_t row = 0; row < cells->rows; row++) {
			if (table_number(cells, row, "place") != place ||
			    table_number(cells, row, "ibpb") == 0)
				continue;
			table_add_text(table, table_text(cells, row, "previous"));
			table_add_text(table, table_text(cells, row, "name"));
			table_take_text(table, count_label(cells, row, "ibpb", "accuracy"));
		}
	}
	return table;
}

/*
 * The rows are named and numbered, and the columns have only the numbers, which leaves room for
 * counts.
 */
struct plot *draw_pairs(const struct drawing *drawing, GError **error G_GNUC_UNUSED)
{
	const struct table *cells = drawing->data;
	const uint32_t names = (uint32_t)lround(sqrt(cells->rows));
	const double cell = fmin(0.5, 1.9 / names);
	const double right = COLUMN_INCHES - EDGE_INCHES;
	const struct box area = { right - names * cell, 2.4 * LINE_INCHES, right,
				  2.4 * LINE_INCHES + names * 0.22 };
	struct scale shades = SCALE_FROM_ZERO;
	struct plot *figure = plot_new(
		"Barriers between processes under %s%s: %s. Processes that have the same name and "
		"role "
		"or domain count together, so a cell on the diagonal has the barriers among them.",
		table_text(cells, 0, "label"),
		g_str_equal(table_text(cells, 0, "accuracy"), "estimated") ? ", as an estimate"
									   : "",
		drawing->subject);

	figure->table = table_of_pairs(cells);
	plot_frame(figure, area, EDGE_INCHES);
	plot_label(figure, (struct point){ area.right, 0.7 * LINE_INCHES },
		   "right font 'sans-serif Bold'", "IBPBs (count) to process");
	plot_label(figure, (struct point){ area.left - 0.06, 1.8 * LINE_INCHES },
		   "right font 'sans-serif Bold'", "from process");
	for (uint32_t row = 0; row < cells->rows; row++)
		scale_include(&shades, table_number(cells, row, "ibpb"));
	scale_choose(&shades, 100);
	for (uint32_t i = 0; i < names; i++) {
		g_autofree char *number = g_strdup_printf("%u", i + 1);
		g_autofree char *name = text_within(table_text(cells, i, "name"), area.left - 0.22);
		g_autofree char *numbered = g_strconcat(name, "  ", number, NULL);

		plot_label(figure,
			   (struct point){ area.left + (i + 0.5) * cell, 1.8 * LINE_INCHES },
			   "center", number);
		plot_label(figure, (struct point){ area.left - 0.06, area.top + (i + 0.5) * 0.22 },
			   "right", numbered);
	}
	g_string_append(figure->data, "# from, to, IBPBs\n");
	for (uint32_t row = 0; row < cells->rows; row++) {
		const uint32_t from = row / names;
		const uint32_t to = row % names;
		const double count = table_number(cells, row, "ibpb");
		g_autofree char *text = brief_number(count);

		PLOT_ROW(figure, table_text(cells, row, "name"), from + 1, to + 1, count);
		plot_label(figure,
			   (struct point){ area.left + (to + 0.5) * cell,
					   area.top + (from + 0.5) * 0.22 },
			   count == 0			       ? "center textcolor rgb '#AAAAAA'"
			   : scale_place(&shades, count) > 0.6 ? "center textcolor rgb 'white'"
							       : "center",
			   text);
	}
	plot_scale(figure, 'z', &shades);
	plot_number(figure, "names", names);
	plot_number(figure, "colour", policy_colour(table_text(cells, 0, "policy")));
	return plot_finish(figure, "pairs");
}
