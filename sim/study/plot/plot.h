/*
 * A figure is a gnuplot script and its data. Users' text reaches gnuplot only through this file.
 *
 * gnuplot lets labels overlap, so the figures place their own. All places are in inches from the
 * top left corner.
 */
#pragma once

#include "sim/base/builtin.h"
#include "sim/base/table.h"

/* Generated from the folder scripts. */
extern const struct builtin_file builtin_scripts[];

#define COLUMN_INCHES 3.4 /* the width of every figure, which is that of a paper's column */
#define PAGE_INCHES 8.5	  /* no figure is higher */
#define LINE_INCHES 0.135 /* of text */
#define EDGE_INCHES 0.04
#define AXIS_INCHES 0.38 /* below an x axis, for its numbers and title */

struct point {
	double x;
	double y;
};

struct box {
	double left;
	double top;
	double right;
	double bottom;
};

struct plot {
	GString *script; /* it finds its data's path in the variable `data` */
	GString *data;	 /* with tabs between the columns */
	char *caption;
	struct table *table; /* the same for people, to stand beside it; or NULL */
	struct box area;     /* within the axes */
	double height;
};

struct plot *plot_new(const char *caption_format, ...) G_GNUC_PRINTF(1, 2);
void plot_free(struct plot *figure);

/* Appends a gnuplot string that stands for exactly these bytes. */
void plot_quote(GString *script, const char *bytes);

void plot_string(struct plot *figure, const char *variable, const char *bytes);
void plot_number(struct plot *figure, const char *variable, double value);

/* Fixes the axes and the height. It comes before anything is placed. */
void plot_frame(struct plot *figure, struct box area, double bottom_margin);

/* About how wide a text is drawn. */
double text_inches(const char *bytes);

/* The text, shortened if it would be wider. */
char *text_within(const char *bytes, double inches);

/* A `style` is gnuplot's own words, such as "right". */
void plot_label(struct plot *figure, struct point at, const char *style, const char *bytes);
void plot_line(struct plot *figure, struct point from, struct point to, const char *style);
void plot_swatch(struct plot *figure, struct box box, uint32_t colour);

enum shape {
	SHAPE_BLOCK,
	SHAPE_FLAT,
	SHAPE_UPRIGHT,
};

struct key_item {
	const char *name;
	uint32_t colour;
	enum shape shape;
};

/* Draws a key along the top, and returns where it ends. With no figure it only measures. */
double plot_key(struct plot *figure, const struct key_item *items, size_t count);

/* As 0xRRGGBB. It depends on the name alone, so it is the same in every figure. */
uint32_t policy_colour(const char *policy);

/* A line of data. NaN is a missing value. `name` is only for whoever edits the file. */
void plot_row(struct plot *figure, const double *values, size_t count, const char *name);

#define PLOT_ROW(figure, name, ...)                         \
	plot_row((figure), (const double[]){ __VA_ARGS__ }, \
		 sizeof((const double[]){ __VA_ARGS__ }) / sizeof(double), (name))

/* Adds a file of the folder scripts, which uses the variables so far. Returns the figure. */
struct plot *plot_finish(struct plot *figure, const char *script);
