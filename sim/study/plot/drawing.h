/* What the function that draws a chart is given. */
#pragma once

#include "sim/study/plot/plot.h"
#include "sim/study/store/summary_report.h"

struct drawing {
	const struct table *data; /* the chart's view in charts.sql, which has rows */
	const char *subject;	  /* the workload and CPU, for the caption */
};

/* The best that the results have: a share of CPU time, or a time, or a count. */
struct measure {
	const char *unit;
	const char *value; /* these three are columns of the summary */
	const char *margin;
	const char *high;
	double scale; /* from those to the unit */
	enum field field;
};

const struct measure *overhead_measure(const struct table *results);

/* The title of an axis in that measure, and sentences for the caption on how it falls short. */
char *overhead_title(const struct table *results, const struct measure *measure);
char *overhead_caveat(const struct table *results, const struct measure *measure);

/*
 * A count with no interval, with a ~ if the column `accuracy` calls it an estimate; or "unknown".
 */
char *count_label(const struct table *results, uint32_t row, const char *column,
		  const char *accuracy);

struct plot *draw_compare(const struct drawing *drawing, GError **error);
struct plot *draw_cpus(const struct drawing *drawing, GError **error);
struct plot *draw_causes(const struct drawing *drawing, GError **error);
struct plot *draw_tradeoff(const struct drawing *drawing, GError **error);
struct plot *draw_sweep(const struct drawing *drawing, GError **error);
struct plot *draw_rates(const struct drawing *drawing, GError **error);
struct plot *draw_pairs(const struct drawing *drawing, GError **error);
