/* The figures that are drawn from a database. */
#pragma once

#include "sim/study/plot/plot.h"
#include "sim/study/store/store.h"

enum chart {
	CHART_CAUSES,
	CHART_TRADEOFF,
	CHART_SWEEP,
	CHART_TIME,
	CHART_PAIRS,
	CHARTS,
};

/* The charts, then "timeline", which is drawn from a trace; ends with NULL. */
extern const char *const figure_names[];

/* A chart shows one experiment on one CPU. Each of these may be NULL. */
struct selection {
	const char *run; /* a number, or the start of an experiment's name. Default: the latest */
	const char *profile;
	char *const *policies;
	const char *parameter; /* to sweep over */
};

/* Fails with IBPBSIM_ERROR_NO_DATA if the results that are selected cannot show it. */
struct plot *chart_draw(enum chart chart, struct store *store, const struct selection *selection,
			GError **error);
