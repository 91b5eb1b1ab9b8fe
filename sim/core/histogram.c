#include "sim/core/histogram.h"

#include <glib.h>

/* Each power of two is an octave of 64 bins, which gets its memory when it is first used. */
enum {
	FINE_BITS = 6,
	BINS = 1 << FINE_BITS,
	OCTAVES = 64 - FINE_BITS + 1,
};

struct bin {
	uint64_t count;
	uint64_t highest;
};

void histogram_add(struct histogram *histogram, uint64_t value)
{
	const uint32_t shift = (uint32_t)(63 - FINE_BITS - __builtin_clzll(value | BINS));
	const uint64_t place = ((uint64_t)shift << FINE_BITS) + (value >> shift);

	if (G_UNLIKELY(!histogram->octaves))
		histogram->octaves = g_new0(struct bin *, OCTAVES);

	struct bin **octave = &histogram->octaves[place / BINS];

	if (G_UNLIKELY(!*octave))
		*octave = g_new0(struct bin, BINS);

	struct bin *bin = &(*octave)[place % BINS];

	bin->count++;
	bin->highest = MAX(bin->highest, value);
	histogram->count++;
}

void histogram_clear(struct histogram *histogram)
{
	for (uint32_t octave = 0; histogram->octaves && octave < OCTAVES; octave++)
		g_free(histogram->octaves[octave]);
	g_clear_pointer(&histogram->octaves, g_free);
}

uint64_t histogram_percentile(const struct histogram *histogram, uint32_t percent)
{
	uint64_t seen = 0;

	for (uint32_t octave = 0; histogram->count && octave < OCTAVES; octave++) {
		const struct bin *bins = histogram->octaves[octave];

		for (uint32_t i = 0; bins && i < BINS; i++) {
			seen += bins[i].count;
			if (seen && 100 * seen >= percent * histogram->count)
				return bins[i].highest;
		}
	}
	return 0;
}
