/*
 * Points, or lines through points, each named beside itself. Points that coincide are drawn as
 * rings around each other, and each name goes to the nearest place at which it covers nothing.
 */
#pragma once

#include "sim/study/plot/scale.h"

struct spot {
	const char *line; /* the spots of a line come together, and its last has the label */
	char *label;	  /* or NULL */
	uint32_t colour;
	double x;
	double y;
	double low; /* the whisker's ends */
	double high;
};

struct scatter {
	GArray *spots;
	struct scale x;
	struct scale y;
	const char *x_title;
	const char *y_title;
};

/* An empty array of them, which owns their labels. */
GArray *spots_new(void);

/* Returns the figure. */
struct plot *scatter_draw(struct plot *figure, const struct scatter *scatter);
