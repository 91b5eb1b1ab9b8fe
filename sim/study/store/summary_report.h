/* A database's results, as means over seeds and recordings. */
#pragma once

#include "sim/base/table_report.h"

struct summary {
	struct table *results;
	struct table *tasks;
};

/* What can be said of a row of results or of tasks. */
enum field {
	FIELD_WORKLOAD,
	FIELD_CPU,
	FIELD_POLICY,
	FIELD_TASK,
	FIELD_RUNS,
	FIELD_IBPB,
	FIELD_BOUNDS,
	FIELD_BASELINE,
	FIELD_RATIO,
	FIELD_INTERVAL,
	FIELD_TO_FLOOR,
	FIELD_EXPOSED,
	FIELD_COST,
	FIELD_SHARE,
	FIELD_SAVED,
	FIELD_LEFT_OUT,
	FIELD_LOOPS,
	FIELD_LATENCY,
	FIELD_MISSED,
	FIELDS,
};

#define FIELD(name) (UINT32_C(1) << FIELD_##name)

enum {
	/* What `plot compare` shows. */
	COMPARED_FIELDS = FIELD(WORKLOAD) | FIELD(CPU) | FIELD(POLICY) | FIELD(RUNS) | FIELD(IBPB) |
			  FIELD(BOUNDS) | FIELD(BASELINE) | FIELD(RATIO) | FIELD(INTERVAL) |
			  FIELD(EXPOSED) | FIELD(COST),
	RESULT_FIELDS = (FIELD(LOOPS) - 1) & ~(FIELD(WORKLOAD) | FIELD(TASK)),
	TASK_FIELDS = FIELD(CPU) | FIELD(POLICY) | FIELD(TASK) | FIELD(LOOPS) | FIELD(LATENCY) |
		      FIELD(MISSED),
};

struct row_span {
	uint32_t first;
	uint32_t end;
};

/* The rows from `first` on that are of the same workload. */
struct row_span summary_group_at(const struct table *rows, uint32_t first);

/* Says which workload a row is of, and what ibpbsim calls it. */
char *summary_heading(const struct table *rows, uint32_t row);

/* One figure for people, such as "~1,230 +- 12". It is "-" if it is unknown. */
char *summary_text(const struct table *rows, uint32_t row, enum field field);

/* A table of those. `fields` has a bit for each; any that would say nothing is left out. */
struct table *summary_words(const struct table *rows, struct row_span span, uint32_t fields);

/* How to read those fields of these results. */
char *summary_legend(const struct table *results, uint32_t fields);

/* How the results' intervals were found, or "". */
const char *summary_interval_method(const struct table *results);

/* Whether something has arisen in a row of results that its cost has no figure for. */
bool summary_leaves_out(const struct table *results, uint32_t row);

/* Three significant digits, or a whole number with commas. */
char *amount_text(double amount);

void summary_report_table(const struct summary *summary, GString *out);
void summary_report_json(const struct summary *summary, GString *out);
void summary_report_csv(const struct summary *summary, GString *out);
void summary_report_markdown(const struct summary *summary, GString *out);
void summary_report_latex(const struct summary *summary, GString *out);
