/*
 * Amounts by the set of rows that they are due to, so that adding one needs no loop over the rows.
 */
#pragma once

#include "sim/core/shadow.h"
#include "sim/core/step.h"

enum {
	HALF_ROWS = MAX_ROWS / 2,
	HALF_SETS = 1 << HALF_ROWS
};

struct by_set {
	uint64_t low[HALF_SETS];
	uint64_t high[HALF_SETS];
};

static inline void by_set_add(struct by_set *amounts, rowset rows, uint64_t amount)
{
	amounts->low[rows % HALF_SETS] += amount;
	if (rows >= HALF_SETS)
		amounts->high[rows / HALF_SETS] += amount;
}

/* All that is due to one row. */
static inline uint64_t by_set_sum(const struct by_set *amounts, uint32_t row)
{
	const uint64_t *half = row < HALF_ROWS ? amounts->low : amounts->high;
	uint64_t sum = 0;

	for (uint32_t set = 0; set < HALF_SETS; set++)
		sum += (set >> row % HALF_ROWS & 1) * half[set];
	return sum;
}
