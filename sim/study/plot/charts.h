/* The figures that are drawn from a database, once summary_prepare() has been called on it. */
#pragma once

#include "sim/study/plot/plot.h"
#include "sim/study/store/store.h"

enum chart {
	CHART_COMPARE,
	CHART_CAUSES,
	CHART_TRADEOFF,
	CHART_SWEEP,
	CHART_TIME,
	CHART_PAIRS,
	CHARTS,
};

/* The charts, then "timeline", which is drawn from a trace; ends with NULL. */
extern const char *const figure_names[];

/* What compare can group the policies by: "workload" and "cpu"; ends with NULL. */
extern const char *const grouping_names[];

/* Only compare shows several workloads or CPUs. Each pointer may be NULL. */
struct selection {
	/* A workload's name, a run's number, or the start of an experiment's name. */
	const char *const *runs;
	const char *const *profiles;
	const char *const *policies;
	const char *parameter; /* to sweep over */
	bool by_cpu;
	remark_handler on_remark; /* is told if there was more to choose from */
};

/* Fails with IBPBSIM_ERROR_NO_DATA if the results that are selected cannot show it. */
struct plot *chart_draw(enum chart chart, struct store *store, const struct selection *selection,
			GError **error);
