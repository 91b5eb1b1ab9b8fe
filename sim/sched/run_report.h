/* The views of a run. Each appends to `out`. */
#pragma once

#include "sim/sched/run.h"

void run_report_table(const struct run *run, GString *out);
void run_report_json(const struct run *run, GString *out);

/* A line for each row and task. */
void run_report_csv(const struct run *run, GString *out);

static inline double nanoseconds(picoseconds time)
{
	return (double)time / PS_PER_NS;
}

/* The percentiles of wake-up latency that are shown. */
enum {
	PERCENTILES = 4
};

static const struct {
	const char *name;
	uint32_t percent;
} percentiles[PERCENTILES] = { { "p50", 50 }, { "p90", 90 }, { "p99", 99 }, { "max", 100 } };
