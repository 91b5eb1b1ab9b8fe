/* A tally over time, in bounded memory: when the bins run out, they double in width. */
#pragma once

#include "sim/core/tally.h"

enum {
	SERIES_BINS = 128
};

struct series {
	uint32_t rows;
	uint32_t bins;	   /* that have ended */
	uint64_t start_ns; /* on the steps' clock */
	uint64_t width_ns;
	uint64_t due_ns; /* the end of the open bin */
	uint64_t span_ns;
	struct running_total totals[SERIES_BINS][MAX_ROWS]; /* at each bin's end */
};

struct series *series_new(uint32_t rows, uint64_t start_ns);

void series_end_bins(struct series *series, const struct tally *tally, uint64_t now_ns);

/* Before the tally is shown a step at that time. */
static inline void series_observe(struct series *series, const struct tally *tally, uint64_t now_ns)
{
	if (now_ns > series->due_ns)
		series_end_bins(series, tally, now_ns);
}

/* Ends the last bin, which may be shorter than the others. */
void series_finish(struct series *series, const struct tally *tally, uint64_t end_ns);

struct series_bin {
	uint64_t start_ns; /* from the start of the series */
	uint64_t width_ns;
	struct running_total counts;
};

struct series_bin series_bin(const struct series *series, uint32_t bin, uint32_t row);
