/* A database's results, as means over seeds. */
#pragma once

#include "sim/base/table_report.h"

struct summary {
	struct table *results;
	struct table *tasks;
};

/* The same for people: every cell is text, and the first column names the group of its row. */
struct table *summary_results_in_words(const struct summary *summary);
struct table *summary_tasks_in_words(const struct summary *summary);

/* How to read those. */
extern const char summary_legend[];

/* Whether a column of those holds figures. */
bool summary_is_figure(const struct table *words, uint32_t column);

/* Whether something has arisen in a row of the view `summary` that its cost has no figure for. */
bool summary_leaves_out(const struct table *results, uint32_t row);

void summary_report_table(const struct summary *summary, GString *out);
void summary_report_json(const struct summary *summary, GString *out);
void summary_report_csv(const struct summary *summary, GString *out);
