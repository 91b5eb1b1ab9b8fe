/*
 * An axis that copes with zeros and outliers. It is linear unless one value would crush the others.
 * Then it is logarithmic, and zero gets a place of its own at the start.
 */
#pragma once

#include "sim/study/plot/plot.h"

struct scale {
	double least; /* of the values above zero */
	double most;
	bool has_zero;
	bool is_log;
};

/* For bars, which start at zero, and for points, which need not. */
#define SCALE_FROM_ZERO ((struct scale){ .has_zero = true })
#define SCALE_OF_POINTS ((struct scale){ .has_zero = false })

/* Ignores NaN. */
void scale_include(struct scale *scale, double value);

/* Makes it logarithmic if its largest value is more than `spread` times its least. */
void scale_choose(struct scale *scale, double spread);

/* From 0 to 1 along the axis. */
double scale_place(const struct scale *scale, double value);

/* Defines the same as a gnuplot function, such as along_x(). */
void plot_scale(struct plot *figure, char axis, const struct scale *scale);

void plot_title(struct plot *figure, char axis, const char *title);

/* Both of those, and the tics of an axis whose places are those of the scale. */
void plot_axis(struct plot *figure, char axis, const struct scale *scale, const char *title);

/* At most five characters, such as "0.25" or "12k". */
char *brief_number(double value);
