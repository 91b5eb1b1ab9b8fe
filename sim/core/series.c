#include "sim/core/series.h"

#include <glib.h>
#include <string.h>

enum {
	FIRST_WIDTH_NS = 1000
};

struct series *series_new(uint32_t rows, uint64_t start_ns)
{
	struct series *series = g_new0(struct series, 1);

	series->rows = rows;
	series->start_ns = start_ns;
	series->width_ns = FIRST_WIDTH_NS;
	series->due_ns = start_ns + FIRST_WIDTH_NS;
	return series;
}

static void end_bin(struct series *series, const struct tally *tally)
{
	for (uint32_t row = 0; row < series->rows; row++)
		series->totals[series->bins][row] = tally_so_far(tally, row);
	series->bins++;
}

static void double_width(struct series *series)
{
	series->bins /= 2;
	series->width_ns *= 2;
	for (size_t bin = 0; bin < series->bins; bin++)
		memcpy(series->totals[bin], series->totals[2 * bin + 1], sizeof(series->totals[0]));
}

void series_end_bins(struct series *series, const struct tally *tally, uint64_t now_ns)
{
	while (now_ns > series->due_ns) {
		end_bin(series, tally);
		if (series->bins == SERIES_BINS)
			double_width(series);
		/* A damaged trace may have any time. */
		series->due_ns += MIN(series->width_ns, UINT64_MAX - series->due_ns);
	}
}

void series_finish(struct series *series, const struct tally *tally, uint64_t end_ns)
{
	series_observe(series, tally, end_ns);
	end_bin(series, tally);
	series->span_ns = end_ns - MIN(series->start_ns, end_ns);
}

struct series_bin series_bin(const struct series *series, uint32_t bin, uint32_t row)
{
	const struct running_total before =
		bin ? series->totals[bin - 1][row] : (struct running_total){ 0 };
	const struct running_total after = series->totals[bin][row];
	const uint64_t start_ns = bin * series->width_ns;

	return (struct series_bin){
		start_ns,
		MIN(series->width_ns, series->span_ns - MIN(start_ns, series->span_ns)),
		{ after.ibpb - before.ibpb, after.exposed_entries - before.exposed_entries },
	};
}
