/* Percentiles of many numbers in little memory. */
#pragma once

#include <stdint.h>

/* Empty when it is zeroed. */
struct histogram {
	struct bin **octaves;
	uint64_t count;
};

void histogram_add(struct histogram *histogram, uint64_t value);
void histogram_clear(struct histogram *histogram);

/* A value that was added: the true percentile, or at most 1.6% above it. 0 if there is none. */
uint64_t histogram_percentile(const struct histogram *histogram, uint32_t percent);
