/* The figures tradeoff and sweep. */
#include <math.h>

#include "sim/study/plot/drawing.h"
#include "sim/study/plot/scatter.h"

/* Beyond this ratio of the largest value to the least, a linear scale would pile the others up. */
#define SPREAD 12
#define NAME_INCHES 1.7

const struct measure *overhead_measure(const struct table *results)
{
	static const struct measure measures[] = {
		{ "% of busy time", "share", "share_margin", "share_high", 100, FIELD_SHARE },
		{ "ms", "cost_ns", "cost_margin_ns", "cost_high_ns", 1e-6, FIELD_COST },
		{ "count", "ibpb", "ibpb_margin", "ibpb", 1, FIELD_IBPB },
	};
	const struct measure *measure = measures;

	for (uint32_t row = 0; row < results->rows; row++) {
		const double barriers = table_number(results, row, "ibpb");

		while (measure->field != FIELD_IBPB && !isnan(barriers) &&
		       (isnan(table_number(results, row, measure->value)) ||
			(barriers > 0 && table_number(results, row, "prices_ibpb") == 0)))
			measure++;
	}
	return measure;
}

static bool is_at_least(const struct table *results, const struct measure *measure)
{
	for (uint32_t row = 0; measure->field != FIELD_IBPB && row < results->rows; row++)
		if (table_number(results, row, "at_least") > 0)
			return true;
	return false;
}

char *overhead_title(const struct table *results, const struct measure *measure)
{
	return g_strconcat(measure->field == FIELD_IBPB ? "IBPBs" : "overhead",
			   is_at_least(results, measure) ? ", at least" : "", " (", measure->unit,
			   ")", NULL);
}

char *overhead_caveat(const struct table *results, const struct measure *measure)
{
	bool is_partial = false;

	for (uint32_t row = 0; measure->field != FIELD_IBPB && row < results->rows; row++)
		is_partial |= summary_leaves_out(results, row);
	return g_strconcat(
		is_at_least(results, measure)
			? " The barrier was timed in a loop, so a real program pays more."
			: "",
		is_partial ? " Costs that have no figure are left out." : "", NULL);
}

static bool is_estimate(const struct table *results, uint32_t row)
{
	return g_str_equal(table_text(results, row, "accuracy"), "estimated");
}

/* A whisker spans the range of the cost, and its 95% interval. */
static struct spot *add_spot(struct scatter *scatter, const struct table *results, uint32_t row,
			     const struct measure *y)
{
	const double value = y->scale * table_number(results, row, y->value);
	const double margin = fmax(y->scale * table_number(results, row, y->margin), 0);
	const struct spot spot = { table_text(results, row, "label"),
				   NULL,
				   policy_colour(table_text(results, row, "policy")),
				   table_number(results, row, "x"),
				   value,
				   fmax(value - margin, 0),
				   y->scale * table_number(results, row, y->high) + margin };

	scale_include(&scatter->x, spot.x);
	scale_include(&scatter->y, spot.y);
	scale_include(&scatter->y, spot.high);
	g_array_append_val(scatter->spots, spot);
	return &g_array_index(scatter->spots, struct spot, row);
}

struct plot *draw_tradeoff(const struct drawing *drawing, GError **error G_GNUC_UNUSED)
{
	const struct table *results = drawing->data;
	const struct measure *y = overhead_measure(results);
	const char *unknown = table_text(results, 0, "unknown");
	g_autofree char *y_title = overhead_title(results, y);
	g_autofree char *caveat = overhead_caveat(results, y);
	g_autoptr(GArray) spots = spots_new();
	struct scatter scatter = { spots, SCALE_FROM_ZERO, SCALE_FROM_ZERO,
				   "exposed entries (count)", y_title };
	struct plot *figure = plot_new("Overhead against exposure, so the lower left is best: %s. "
				       "A label gives the point's "
				       "exposure and overhead, with a ~ for an estimate.%s%s%s%s",
				       drawing->subject, caveat,
				       *unknown ? " These are unknown, and so not shown: " : "",
				       unknown, *unknown ? "." : "");

	for (uint32_t row = 0; row < results->rows; row++) {
		struct spot *spot = add_spot(&scatter, results, row, y);
		g_autofree char *name = text_within(spot->line, NAME_INCHES);
		g_autofree char *exposed = count_label(results, row, "x", "exposure_accuracy");
		g_autofree char *overhead = amount_text(spot->y);

		spot->label = g_strdup_printf("%s (%s; %s%s)", name, exposed,
					      is_estimate(results, row) ? "~" : "", overhead);
	}
	scale_choose(&scatter.x, SPREAD);
	scale_choose(&scatter.y, SPREAD);
	figure->table = summary_words(results, (struct row_span){ 0, results->rows },
				      FIELD(POLICY) | FIELD(EXPOSED) | FIELD(IBPB) |
					      UINT32_C(1) << y->field);
	return scatter_draw(figure, &scatter);
}

static struct table *table_of_sweep(const struct table *results, const struct measure *y)
{
	struct table *table = table_new();

	table_add_column(table, "policy");
	table_add_figure_column(table, table_text(results, 0, "parameter"));
	table_add_figure_column(table, y->field == FIELD_IBPB ? "IBPBs" : "overhead");
	for (uint32_t row = 0; row < results->rows; row++) {
		table_add_text(table, table_text(results, row, "label"));
		table_add_text(table, table_text(results, row, "value"));
		table_take_text(table, summary_text(results, row, y->field));
	}
	return table;
}

struct plot *draw_sweep(const struct drawing *drawing, GError **error G_GNUC_UNUSED)
{
	const struct table *results = drawing->data;
	const struct measure *y = overhead_measure(results);
	const char *parameter = table_text(results, 0, "parameter");
	const char *rest = table_text(results, 0, "rest");
	const char *unplaced = table_text(results, 0, "unplaced");
	g_autofree char *x_title =
		g_strdup_printf("%s (%s)", parameter, table_text(results, 0, "shown_unit"));
	g_autofree char *y_title = overhead_title(results, y);
	g_autofree char *caveat = overhead_caveat(results, y);
	g_autoptr(GArray) spots = spots_new();
	struct scatter scatter = { spots, SCALE_OF_POINTS, SCALE_OF_POINTS, x_title, y_title };
	struct plot *figure = plot_new(
		"Overhead against %s: %s%s%s.%s%s%s%s", parameter, drawing->subject,
		*rest ? ", " : "", rest, caveat,
		*unplaced ? " These values are in another unit or no one number, and so not shown: "
			  : "",
		unplaced, *unplaced ? "." : "");

	for (uint32_t row = 0; row < results->rows; row++) {
		struct spot *spot = add_spot(&scatter, results, row, y);
		g_autofree char *name = text_within(spot->line, NAME_INCHES);

		if (row + 1 == results->rows ||
		    !g_str_equal(spot->line, table_text(results, row + 1, "label")))
			spot->label =
				g_strconcat(name, is_estimate(results, row) ? " (est.)" : "", NULL);
	}
	scale_choose(&scatter.x, SPREAD);
	/* A cost that is proportional is a straight line only if both scales are alike. */
	scale_choose(&scatter.y, scatter.x.is_log ? 3 : (double)INFINITY);
	figure->table = table_of_sweep(results, y);
	return scatter_draw(figure, &scatter);
}
