#include "sim/core/histogram.h"

#include <glib.h>

/* Each power of two is split into 64 bins. */
enum {
	FINE_BITS = 6,
	BINS = (64 - FINE_BITS + 1) << FINE_BITS
};

struct bin {
	uint64_t count;
	uint64_t highest;
};

void histogram_add(struct histogram *histogram, uint64_t value)
{
	const uint32_t shift =
		(uint32_t)(63 - FINE_BITS - __builtin_clzll(value | 1U << FINE_BITS));

	if (!histogram->bins)
		histogram->bins = g_new0(struct bin, BINS);

	struct bin *bin = &histogram->bins[(shift << FINE_BITS) + (value >> shift)];

	bin->count++;
	bin->highest = MAX(bin->highest, value);
	histogram->count++;
}

void histogram_clear(struct histogram *histogram)
{
	g_clear_pointer(&histogram->bins, g_free);
}

uint64_t histogram_percentile(const struct histogram *histogram, uint32_t percent)
{
	uint64_t seen = 0;

	for (uint32_t i = 0; histogram->count && i < BINS; i++) {
		seen += histogram->bins[i].count;
		if (seen && 100 * seen >= percent * histogram->count)
			return histogram->bins[i].highest;
	}
	return 0;
}
