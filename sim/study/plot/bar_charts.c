/* The figures compare and causes. */
#include <math.h>

#include "sim/base/text.h"
#include "sim/core/engine.h"
#include "sim/machine/counts_report.h"
#include "sim/study/plot/bars.h"
#include "sim/study/plot/drawing.h"

/*
 * Beyond this ratio of the longest bar to the shortest, a linear scale would show only the longest.
 */
#define SPREAD 50

char *count_label(const struct table *results, uint32_t row, const char *column,
		  const char *accuracy)
{
	const double count = table_number(results, row, column);
	g_autofree char *text = isnan(count) ? NULL : amount_text(count);

	return !text ? g_strdup("unknown")
		     : g_strconcat(g_str_equal(table_text(results, row, accuracy), "estimated")
					   ? "~"
					   : "",
				   text, NULL);
}

static struct bar bar_of(const struct table *results, uint32_t row, const char *group, double value)
{
	return (struct bar){ group,
			     table_text(results, row, "label"),
			     policy_colour(table_text(results, row, "policy")),
			     value,
			     .pale_to = NAN,
			     .low = NAN,
			     .high = NAN };
}

static char *exposure_label(const struct table *results, uint32_t row)
{
	return g_str_equal(table_text(results, row, "exposure_accuracy"), "undefined")
		       ? NULL
		       : count_label(results, row, "exposed_entries", "exposure_accuracy");
}

static struct row_span whole(const struct table *results)
{
	return (struct row_span){ 0, results->rows };
}

struct plot *draw_compare(const struct drawing *drawing, GError **error)
{
	const struct table *results = drawing->data;
	const char *baseline = table_text(results, 0, "baseline");
	g_autoptr(GArray) bars = bars_new();
	double most = 0;

	for (uint32_t row = 0; row < results->rows; row++) {
		struct bar bar = bar_of(results, row, table_text(results, row, "heading"),
					table_number(results, row, "ratio"));

		bar.low = table_number(results, row, "ratio_low");
		bar.high = table_number(results, row, "ratio_high");
		bar.texts[0] = summary_text(results, row, FIELD_RATIO);
		bar.texts[1] = exposure_label(results, row);
		most = fmax(most, bar.value);
		if (!g_str_equal(baseline, table_text(results, row, "baseline")))
			baseline = "the baseline";
		g_array_append_val(bars, bar);
	}

	g_autofree char *legend = summary_legend(results, FIELD(EXPOSED) | FIELD(INTERVAL));
	g_autofree char *title = g_strconcat("IBPBs, as a ratio to ", baseline, NULL);
	struct plot *figure =
		plot_new("Each policy's barriers as a ratio to those of %s, with 95%% "
			 "intervals as whiskers. %s%s",
			 baseline, legend,
			 table_number(results, 0, "lacks_ratio") > 0
				 ? " A - stands where the count is unknown, or the "
				   "baseline has no barrier."
				 : "");

	figure->table = summary_words(results, whole(results),
				      COMPARED_FIELDS & ~(FIELD(CPU) | FIELD(COST)));
	/* A small ratio is the very point, and needs no scale that would make it look large. */
	return bars_draw(
		figure,
		&(struct bar_chart){
			bars, title, { "ratio", "exposed" }, most > 10 ? 0 : (double)INFINITY, 1 },
		error);
}

struct plot *draw_cpus(const struct drawing *drawing, GError **error)
{
	const struct table *results = drawing->data;
	const struct measure *measure = overhead_measure(results);
	g_autoptr(GArray) bars = bars_new();

	for (uint32_t row = 0; row < results->rows; row++) {
		const double value = table_number(results, row, measure->value);
		const double per_ratio =
			measure->scale * value / table_number(results, row, "ratio");
		struct bar bar = bar_of(results, row, table_text(results, row, "heading"),
					measure->scale * value);

		bar.pale_to = measure->scale * table_number(results, row, measure->high);
		bar.low = per_ratio * table_number(results, row, "ratio_low");
		bar.high = per_ratio * table_number(results, row, "ratio_high");
		bar.texts[0] = isnan(value)		       ? g_strdup("unknown")
			       : measure->field == FIELD_SHARE ? share_text(value)
			       : measure->field == FIELD_COST  ? text_duration(value)
							       : amount_text(value);
		bar.texts[1] = exposure_label(results, row);
		g_array_append_val(bars, bar);
	}

	g_autofree char *title = overhead_title(results, measure);
	g_autofree char *caveat = overhead_caveat(results, measure);
	struct plot *figure = plot_new(
		"Each policy's overhead on each CPU: %s. A whisker is the 95%% interval of the "
		"ratio "
		"to %s, scaled to the bar, and a paler end is the range of the CPU's figures.%s%s",
		drawing->subject, table_text(results, 0, "baseline"),
		summary_interval_method(results), caveat);

	figure->table = summary_words(results, whole(results),
				      FIELD(CPU) | FIELD(POLICY) | FIELD(RATIO) | FIELD(INTERVAL) |
					      UINT32_C(1) << measure->field);
	return bars_draw(figure, &(struct bar_chart){ bars, title, { "", "exposed" }, SPREAD, 0 },
			 error);
}

/* The last is the total. */
static const struct {
	const char *column;
	const char *title;
} causes[CAUSE_COUNT + 1] = {
	[CAUSE_SWITCH] = { "at_switch", "At a switch" },
	[CAUSE_PRCTL] = { "in_prctl", "In prctl" },
	[CAUSE_BPF] = { "in_jit", "In the BPF JIT" },
	[CAUSE_VCPU] = { "at_vcpu_load", "At a vCPU load" },
	[CAUSE_USER_RETURN] = { "at_return", "At a return to user mode" },
	[CAUSE_ENTRY] = { "at_entry", "At a kernel entry" },
	[CAUSE_COUNT] = { "ibpb", "In all" },
};

/* A bit for each cause that some policy has barriers for, or may have; and for their total. */
static uint32_t causes_to_show(const struct table *results)
{
	uint32_t shown = 1 << CAUSE_SWITCH;

	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
		for (uint32_t row = 0; row < results->rows; row++)
			shown |= (uint32_t)(table_number(results, row, causes[cause].column) != 0)
				 << cause;
	return shown | (uint32_t)(shown != 1 << CAUSE_SWITCH) << CAUSE_COUNT;
}

static struct table *table_of_causes(const struct table *results, uint32_t shown)
{
	struct table *table = table_new();

	table_add_column(table, "policy");
	for (uint32_t cause = 0; cause <= CAUSE_COUNT; cause++)
		if (shown >> cause & 1)
			table_add_figure_column(table, causes[cause].title);
	for (uint32_t row = 0; row < results->rows; row++) {
		table_add_text(table, table_text(results, row, "label"));
		for (uint32_t cause = 0; cause <= CAUSE_COUNT; cause++)
			if (shown >> cause & 1)
				table_take_text(table,
						count_label(results, row, causes[cause].column,
							    "accuracy"));
	}
	return table;
}

struct plot *draw_causes(const struct drawing *drawing, GError **error)
{
	const struct table *results = drawing->data;
	const uint32_t shown = causes_to_show(results);
	g_autoptr(GArray) bars = bars_new();
	struct plot *figure = plot_new("Barriers by cause and policy: %s. A ~ marks an estimate.",
				       drawing->subject);

	for (uint32_t cause = 0; cause <= CAUSE_COUNT; cause++) {
		for (uint32_t row = 0; shown >> cause & 1 && row < results->rows; row++) {
			struct bar bar = bar_of(results, row, causes[cause].title,
						table_number(results, row, causes[cause].column));

			bar.texts[0] = count_label(results, row, causes[cause].column, "accuracy");
			g_array_append_val(bars, bar);
		}
	}
	figure->table = table_of_causes(results, shown);
	/* Each bar has its count beside it, so a short one needs no logarithmic scale. */
	return bars_draw(figure,
			 &(struct bar_chart){ bars, "IBPBs (count)", { "IBPBs", "" }, INFINITY, 0 },
			 error);
}
