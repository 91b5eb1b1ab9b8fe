#include "sim/study/store/summary_report.h"

#include <math.h>

#include "sim/base/grid.h"
#include "sim/base/text.h"
#include "sim/machine/counts_report.h"
#include "sim/machine/shortfall.h"

#define UNKNOWN "-"

char *amount_text(double amount)
{
	return amount >= 100 ? text_count((uint64_t)(amount + 0.5))
			     : g_strdup_printf("%.3g", amount);
}

/* A ratio that is small must not read as none. */
static char *ratio_text(double ratio)
{
	return ratio >= 100 ? amount_text(ratio)
			    : g_strdup_printf(ratio > 0 && ratio < 0.01 ? "%.1g" : "%.2f", ratio);
}

static char *signed_duration(double ns)
{
	g_autofree char *size = text_duration(fabs(ns));

	return g_strconcat(ns < 0 ? "-" : "", size, NULL);
}

/* All but `title` and `format` name columns of the summary. One without a format holds text. */
static const struct field_form {
	const char *title;
	char *(*format)(double);
	const char *value;
	const char *margin;
	const char *accuracy;
	const char *high;
	bool is_total; /* of costs, and so may fall short */
} forms[FIELDS] = {
	[FIELD_WORKLOAD] = { "workload", .value = "title" },
	[FIELD_CPU] = { "CPU", .value = "profile" },
	[FIELD_POLICY] = { "policy", .value = "policy" },
	[FIELD_TASK] = { "task", .value = "task" },
	[FIELD_RUNS] = { "runs", amount_text, .value = "runs" },
	[FIELD_IBPB] = { "IBPBs", amount_text, "ibpb", "ibpb_margin", .accuracy = "accuracy" },
	[FIELD_BOUNDS] = { "bounds", amount_text, "ibpb_low", .high = "ibpb_high" },
	[FIELD_BASELINE] = { "baseline", .value = "baseline" },
	[FIELD_RATIO] = { "ratio", ratio_text, "ratio", .accuracy = "accuracy" },
	[FIELD_INTERVAL] = { "95% interval", ratio_text, "ratio_low", .high = "ratio_high" },
	[FIELD_TO_FLOOR] = { "x floor", ratio_text, .value = "ibpb_to_floor" },
	[FIELD_EXPOSED] = { "exposed", amount_text, "exposed_entries", "exposed_entries_margin",
			    .accuracy = "exposure_accuracy" },
	[FIELD_COST] = { "cost", text_duration, "cost_ns", "cost_margin_ns", "accuracy",
			 "cost_high_ns", true },
	[FIELD_SHARE] = { "share", share_text, "share", "share_margin", "accuracy", "share_high",
			  true },
	[FIELD_SAVED] = { "saved", signed_duration, "saved_ns", "saved_margin_ns", "accuracy",
			  .high = "saved_high_ns" },
	[FIELD_LEFT_OUT] = { "left out", .value = "left_out" },
	[FIELD_LOOPS] = { "loops/s", amount_text, "operations_per_s",
			  .margin = "operations_per_s_margin" },
	[FIELD_LATENCY] = { "p99 wake-up", text_duration, "latency_p99_ns",
			    .margin = "latency_p99_margin_ns" },
	[FIELD_MISSED] = { "missed deadlines", amount_text, "missed_deadlines",
			   .margin = "missed_deadlines_margin" },
};

bool summary_leaves_out(const struct table *results, uint32_t row)
{
	return table_number(results, row, "unpriced") > 0 || *table_text(results, row, "left_out");
}

static bool is_estimate(const struct table *rows, uint32_t row, const char *accuracy)
{
	return accuracy && g_str_equal(table_text(rows, row, accuracy), "estimated");
}

static char *name_text(const struct table *rows, uint32_t row, enum field field)
{
	const char *text = table_text(rows, row, forms[field].value);
	const char *boot = table_text(rows, row, "boot");

	if (field == FIELD_CPU && *text)
		return g_path_get_basename(text);
	return field == FIELD_POLICY && *boot ? g_strdup_printf("%s [%s]", text, boot)
					      : g_strdup(text);
}

char *summary_text(const struct table *rows, uint32_t row, enum field field)
{
	const struct field_form *form = &forms[field];

	if (!form->format)
		return name_text(rows, row, field);

	const double value = table_number(rows, row, form->value);
	const double margin = form->margin ? table_number(rows, row, form->margin) : 0;

	/* An exact count has bounds too, but only for each CPU's first decision. */
	if (isnan(value) || (field == FIELD_BOUNDS && !is_estimate(rows, row, "accuracy")))
		return g_strdup(UNKNOWN);

	const double other_end = form->high ? table_number(rows, row, form->high) : value;
	g_autofree char *figure = range_text(
		(struct range){ fmin(value, other_end), fmax(value, other_end) }, form->format);
	g_autofree char *spread = margin > 0 ? form->format(margin) : NULL;
	const bool is_partial = form->is_total && summary_leaves_out(rows, row);

	return at_least_if(form->is_total && table_number(rows, row, "at_least") > 0,
			   g_strconcat(is_estimate(rows, row, form->accuracy) ? "~" : "", figure,
				       is_partial ? "+" : "", spread ? " +- " : "", spread, NULL));
}

struct row_span summary_group_at(const struct table *rows, uint32_t first)
{
	uint32_t end = first;

	while (end < rows->rows &&
	       g_str_equal(table_text(rows, end, "title"), table_text(rows, first, "title")))
		end++;
	return (struct row_span){ first, end };
}

char *summary_heading(const struct table *rows, uint32_t row)
{
	static const char *const parts[] = { "options", "settings" };

	if (*table_text(rows, row, "study"))
		return g_strdup(table_text(rows, row, "title"));

	GString *heading = g_string_new(table_text(rows, row, "workload"));

	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (*table_text(rows, row, parts[i]))
			g_string_append_printf(heading, ", %s", table_text(rows, row, parts[i]));
	g_string_append_printf(heading, " (experiment %s)", table_text(rows, row, "experiment"));
	return g_string_free(heading, FALSE);
}

static bool says_something(const struct table *rows, struct row_span span, enum field field)
{
	for (uint32_t row = span.first; row < span.end; row++) {
		g_autofree char *text = summary_text(rows, row, field);
		const char *usual = field == FIELD_RUNS ? "1"
				    : field == FIELD_BASELINE
					    ? table_text(rows, span.first, "baseline")
					    : UNKNOWN;

		if (*text && !g_str_equal(text, usual))
			return true;
	}
	return field == FIELD_POLICY || field == FIELD_IBPB;
}

static uint32_t fields_worth_showing(const struct table *rows, struct row_span span,
				     uint32_t fields)
{
	for (uint32_t field = 0; field < FIELDS; field++)
		if (fields >> field & 1 && !says_something(rows, span, field))
			fields &= ~(UINT32_C(1) << field);
	return fields;
}

struct table *summary_words(const struct table *rows, struct row_span span, uint32_t fields)
{
	struct table *words = table_new();

	fields = fields_worth_showing(rows, span, fields);
	for (uint32_t field = 0; field < FIELDS; field++) {
		if (!(fields >> field & 1))
			continue;

		g_autofree char *title =
			field == FIELD_RATIO && !(fields & FIELD(BASELINE))
				? g_strconcat("x ", table_text(rows, span.first, "baseline"), NULL)
				: g_strdup(forms[field].title);

		(forms[field].format ? table_add_figure_column : table_add_column)(words, title);
	}
	for (uint32_t row = span.first; row < span.end; row++)
		for (uint32_t field = 0; field < FIELDS; field++)
			if (fields >> field & 1)
				table_take_text(words, summary_text(rows, row, field));
	return words;
}

const char *summary_interval_method(const struct table *results)
{
	static const char *const methods[] = {
		"",
		" A 95% interval is Student's, over the repeated runs.",
		" A 95% interval comes from a block bootstrap over the time of one recording.",
		(" A 95% interval is Student's where runs were repeated, and otherwise comes from "
		 "a "
		 "block bootstrap over the time of one recording."),
	};
	size_t used = 0;

	for (uint32_t row = 0; row < results->rows; row++) {
		const char *method = table_text(results, row, "interval_method");

		used |= g_str_equal(method, "runs") ? 1 : *method ? 2 : 0;
	}
	return methods[used];
}

char *summary_legend(const struct table *results, uint32_t fields)
{
	GString *legend = g_string_new(NULL);
	bool has_estimate = false;
	bool at_least = false;
	bool is_partial = false;

	fields = fields_worth_showing(results, (struct row_span){ 0, results->rows }, fields);
	for (uint32_t row = 0; row < results->rows; row++) {
		has_estimate |= is_estimate(results, row, "accuracy") ||
				is_estimate(results, row, "exposure_accuracy");
		at_least |= table_number(results, row, "at_least") > 0;
		is_partial |= summary_leaves_out(results, row);
	}

	const struct {
		bool applies;
		const char *text;
	} sentences[] = {
		{ true, "IBPBs are the barriers that a policy issues." },
		{ fields & FIELD(EXPOSED), " 'exposed' counts the times that a task began to run "
					   "on training that it must be kept from." },
		{ fields & FIELD(RUNS),
		  " Figures are means over the runs, and +- gives their 95% interval." },
		{ fields & FIELD(INTERVAL), summary_interval_method(results) },
		{ has_estimate, " A ~ marks an estimate, whose own error is in no interval." },
		{ fields & FIELD(BOUNDS), " Its bounds hold the true count." },
		{ fields & FIELD(SAVED), " 'saved' is prctl's cost less the row's." },
		{ at_least && fields & FIELD(COST),
		  " A cost is 'at least' its figure if the barrier was timed in a loop." },
		{ is_partial && fields & FIELD(COST),
		  " A + marks a cost that leaves out something for which the CPU has no figure." },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(sentences); i++)
		g_string_append(legend, sentences[i].applies ? sentences[i].text : "");
	return g_string_free(legend, FALSE);
}

void summary_report_table(const struct summary *summary, GString *out)
{
	const struct table *results = summary->results;
	g_autofree char *legend = summary_legend(results, RESULT_FIELDS);

	for (struct row_span group = { 0 }; group.end < results->rows;) {
		group = summary_group_at(results, group.end);

		g_autofree char *heading = summary_heading(results, group.first);
		g_autoptr(Table) words = summary_words(results, group, RESULT_FIELDS);

		paragraph(out, "", "%s", heading);
		table_grid(words, out);
		g_string_append_c(out, '\n');
	}
	paragraph(out, "", "%s", results->rows ? legend : "The database holds no result.");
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

static void for_document(const struct table *results,
			 void (*write)(const struct table *, const char *, GString *), GString *out)
{
	g_autoptr(Table) words =
		summary_words(results, (struct row_span){ 0, results->rows }, COMPARED_FIELDS);
	g_autofree char *legend = summary_legend(results, COMPARED_FIELDS);

	write(words, legend, out);
}

void summary_report_markdown(const struct summary *summary, GString *out)
{
	for_document(summary->results, table_markdown, out);
}

void summary_report_latex(const struct summary *summary, GString *out)
{
	for_document(summary->results, table_latex, out);
}
