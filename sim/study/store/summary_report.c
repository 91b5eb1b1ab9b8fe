#include "sim/study/store/summary_report.h"

#include <math.h>

#include "sim/base/grid.h"
#include "sim/base/text.h"
#include "sim/machine/counts_report.h"
#include "sim/machine/shortfall.h"

#define LEFT_OUT_TITLE "left out"

const char summary_legend[] =
	"Figures are means over the runs, one for each seed; +- gives the 95% interval. 'saved' is "
	"prctl's cost less the row's. A cost is 'at least' its figure if the barrier was timed in "
	"a loop. ~ marks an estimate, + a cost that leaves out what the last column names, and - "
	"what is unknown or undefined.";

static char *amount_text(double amount)
{
	return amount >= 100 ? text_count((uint64_t)(amount + 0.5))
			     : g_strdup_printf("%.3g", amount);
}

static char *ratio_text(double ratio)
{
	return g_strdup_printf("%.2f", ratio);
}

static char *signed_duration(double ns)
{
	g_autofree char *size = text_duration(fabs(ns));

	return g_strconcat(ns < 0 ? "-" : "", size, NULL);
}

/* Columns of the summary; all but `value` may be NULL. One without a format holds text. */
struct figure_column {
	const char *title;
	char *(*format)(double);
	const char *value;
	const char *margin;
	const char *accuracy;
	const char *high;
	bool is_total; /* of costs, and so may fall short */
};

bool summary_leaves_out(const struct table *results, uint32_t row)
{
	return table_number(results, row, "unpriced") > 0 || *table_text(results, row, "left_out");
}

static char *figure_text(const struct table *table, uint32_t row,
			 const struct figure_column *column)
{
	if (!column->format)
		return g_strdup(table_text(table, row, column->value));

	const double value = table_number(table, row, column->value);
	const double margin = column->margin ? table_number(table, row, column->margin) : 0;

	if (isnan(value))
		return g_strdup("-");

	g_autofree char *figure = range_text(
		(struct range){ value,
				column->high ? table_number(table, row, column->high) : value },
		column->format);
	g_autofree char *spread = margin > 0 ? column->format(margin) : NULL;

	const bool is_estimate = column->accuracy &&
				 g_str_equal(table_text(table, row, column->accuracy), "estimated");
	const bool is_partial = column->is_total && summary_leaves_out(table, row);

	return at_least_if(column->is_total && table_number(table, row, "at_least") > 0,
			   g_strconcat(is_estimate ? "~" : "", figure, is_partial ? "+" : "",
				       spread ? " +- " : "", spread, NULL));
}

static char *joined(const struct table *table, uint32_t row, const char *const *columns,
		    const char *between)
{
	GString *text = g_string_new(NULL);

	for (; *columns; columns++)
		if (*table_text(table, row, *columns))
			g_string_append_printf(text, "%s%s", text->len ? between : "",
					       table_text(table, row, *columns));
	return g_string_free(text, FALSE);
}

enum {
	NAME_COLUMNS = 3
};

static struct table *in_words(const struct table *table, const char *const *names,
			      const struct figure_column *columns)
{
	static const char *const subject[] = { "workload", "options", "settings", NULL };
	struct table *words = table_new();

	table_add_column(words, "workload");
	table_add_column(words, "CPU");
	table_add_column(words, names[2] ? "policy, task" : "policy");
	for (const struct figure_column *column = columns; column->title; column++)
		table_add_column(words, column->title);
	for (uint32_t row = 0; row < table->rows; row++) {
		g_autofree char *title = joined(table, row, subject, ", ");

		table_take_text(words, g_strdup_printf("%s (experiment %s)", title,
						       table_text(table, row, "experiment")));
		table_take_text(words, g_strdup(table_text(table, row, "profile")));
		table_take_text(words, joined(table, row, names, ", "));
		for (const struct figure_column *column = columns; column->title; column++)
			table_take_text(words, figure_text(table, row, column));
	}
	return words;
}

struct table *summary_results_in_words(const struct summary *summary)
{
	static const struct figure_column columns[] = {
		{ "runs", amount_text, .value = "runs" },
		{ "IBPB", amount_text, "ibpb", "ibpb_margin", .accuracy = "accuracy" },
		{ "x prctl", ratio_text, .value = "ibpb_to_prctl" },
		{ "x floor", ratio_text, .value = "ibpb_to_floor" },
		{ "cost", text_duration, "cost_ns", "cost_margin_ns", "accuracy", "cost_high_ns",
		  true },
		{ "share", share_text, "share", "share_margin", "accuracy", "share_high", true },
		{ "saved", signed_duration, "saved_ns", "saved_margin_ns", "accuracy",
		  .high = "saved_high_ns" },
		{ "exposed entries", amount_text, "exposed_entries", "exposed_entries_margin",
		  .accuracy = "exposure_accuracy" },
		{ LEFT_OUT_TITLE, .value = "left_out" },
		{ 0 },
	};

	return in_words(summary->results, (const char *[]){ "policy", "boot", NULL }, columns);
}

struct table *summary_tasks_in_words(const struct summary *summary)
{
	static const struct figure_column columns[] = {
		{ "loops/s", amount_text, "operations_per_s", .margin = "operations_per_s_margin" },
		{ "p99 wake-up", text_duration, "latency_p99_ns",
		  .margin = "latency_p99_margin_ns" },
		{ "missed deadlines", amount_text, "missed_deadlines",
		  .margin = "missed_deadlines_margin" },
		{ 0 },
	};

	return in_words(summary->tasks, (const char *[]){ "policy", "boot", "task", NULL },
			columns);
}

bool summary_is_figure(const struct table *words, uint32_t column)
{
	return column >= NAME_COLUMNS &&
	       !g_str_equal(words->columns->pdata[column], LEFT_OUT_TITLE);
}

static void add_line(struct grid *grid, const struct table *words, const uint32_t *row)
{
	for (uint32_t column = 1; column < words->columns->len; column++)
		(summary_is_figure(words, column) ? grid_right : grid_left)(
			grid, row ? table_cell(words, *row, column)->text
				  : words->columns->pdata[column]);
	grid_end_line(grid);
}

void summary_report_table(const struct summary *summary, GString *out)
{
	g_autoptr(Table) words = summary_results_in_words(summary);

	for (uint32_t row = 0; row < words->rows;) {
		const char *group = table_text(words, row, "workload");
		struct grid *grid = grid_new();

		paragraph(out, "", "%s", group);
		add_line(grid, words, NULL);
		for (; row < words->rows && g_str_equal(table_text(words, row, "workload"), group);
		     row++)
			add_line(grid, words, &row);
		grid_finish(grid, out);
		g_string_append_c(out, '\n');
	}
	paragraph(out, "", "%s", words->rows ? summary_legend : "The database holds no result.");
}

void summary_report_json(const struct summary *summary, GString *out)
{
	struct json json = { .out = out };

	json_open_object(&json, NULL);
	table_json(summary->results, "results", &json);
	table_json(summary->tasks, "tasks", &json);
	json_close_object(&json);
}

void summary_report_csv(const struct summary *summary, GString *out)
{
	table_csv(summary->results, out);
}
