/* A figure is a gnuplot script and its data. Users' text reaches gnuplot only through this file. */
#pragma once

#include "sim/base/builtin.h"
#include "sim/base/error.h"

/* Generated from the folder scripts. */
extern const struct builtin_file builtin_scripts[];

struct plot {
	GString *script; /* it finds its data's path in the variable `data` */
	GString *data;	 /* with tabs between the columns */
	char *caption;
	double height; /* in inches; the width is that of a paper's column */
};

struct plot *plot_new(const char *caption_format, ...) G_GNUC_PRINTF(1, 2);
void plot_free(struct plot *figure);

/* Appends a gnuplot string that stands for exactly these bytes. */
void plot_quote(GString *script, const char *bytes);

/* Defines a gnuplot array of strings, which counts from 1. */
void plot_strings(struct plot *figure, const char *array, const GPtrArray *strings);
void plot_string(struct plot *figure, const char *variable, const char *bytes);

/* Whether some name is too long to stand beside another, or beside an axis. */
bool has_long_name(const GPtrArray *names);

/* Makes room for a key with these names, and some other short ones. */
void plot_fit_key(struct plot *figure, const GPtrArray *names, uint32_t others);

void plot_number(struct plot *figure, const char *variable, double value);

/* Adds a file of the folder scripts, which uses the variables so far. Returns the figure. */
struct plot *plot_finish(struct plot *figure, const char *script);

/* An x axis from 0, with few enough tics for long numbers. */
void plot_x_up_to(struct plot *figure, double end);

/* A line of data. NaN is a missing value. `name` is only for whoever edits the file. */
void plot_row(struct plot *figure, const double *values, size_t count, const char *name);

#define PLOT_ROW(figure, name, ...)                         \
	plot_row((figure), (const double[]){ __VA_ARGS__ }, \
		 sizeof((const double[]){ __VA_ARGS__ }) / sizeof(double), (name))

/* The place of a name in the list, from 1. It is added if it is new, and is not copied. */
uint32_t place_of(GPtrArray *names, const char *name);
