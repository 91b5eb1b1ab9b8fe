/*
 * Horizontal bars in groups. Each has a line of its own, with its name and values, so none is
 * hidden.
 */
#pragma once

#include "sim/study/plot/plot.h"

enum {
	BAR_TEXTS = 2
};

struct bar {
	const char *group; /* the bars of a group come together; "" has no heading */
	const char *name;
	uint32_t colour;
	double value;
	double pale_to; /* where the bar goes on in a paler colour */
	double low;	/* the whisker's ends */
	double high;
	char *texts[BAR_TEXTS]; /* for the columns at the right; may be NULL */
};

struct bar_chart {
	GArray *bars; /* in which any number may be NaN */
	const char *title;
	const char *headings[BAR_TEXTS];
	double spread;	  /* beyond which the scale is logarithmic */
	double reference; /* the value of a dashed line, or 0 */
};

/* An empty array of them, which owns their texts. */
GArray *bars_new(void);

/* Takes the figure. Bars that would not fit on a page are drawn thin, with a key and no texts. */
struct plot *bars_draw(struct plot *figure, const struct bar_chart *chart, GError **error);
