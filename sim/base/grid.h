/* A table for a terminal, with columns as wide as their widest cell. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Prose is wrapped to this. */
enum {
	PAGE_WIDTH = 100
};

struct grid;

struct grid *grid_new(void);

/* Adds a cell to the current line. Any bytes; they are made printable. */
void grid_left(struct grid *grid, const char *bytes);
void grid_right(struct grid *grid, const char *bytes);

/* The same, for a string that the grid then frees. */
void grid_take_left(struct grid *grid, char *bytes);
void grid_take_right(struct grid *grid, char *bytes);

void grid_end_line(struct grid *grid);

/* A whole line of left-aligned cells, from a list that ends with NULL. */
void grid_titles(struct grid *grid, const char *const *titles);

/* Appends the table to `out`, and frees it. */
void grid_finish(struct grid *grid, GString *out);

/* Appends a printable, wrapped paragraph. */
void paragraph_within(GString *out, size_t width, const char *lead, const char *format, ...)
	G_GNUC_PRINTF(4, 5);
#define paragraph(out, ...) paragraph_within((out), PAGE_WIDTH, __VA_ARGS__)
