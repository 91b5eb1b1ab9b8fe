/* Tables, paragraphs and commands for a terminal. None is wider than the page. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	NARROWEST_PAGE = 40,
	USUAL_PAGE_WIDTH = 80, /* until it is set */
	PROSE_WIDTH = 100,     /* longer lines are hard to read, however wide the page is */
};

/* Call it before any other thread starts.  */
void page_set_width(size_t columns);
size_t page_width(void);

/*
 * A table whose columns are as wide as their widest cell. If that is too wide, cells of words are
 * wrapped. If it still is, the columns that do not fit follow in a second table.
 */
struct grid;

struct grid *grid_new(void);

/* Adds a cell to the current line. Any bytes; they are made printable. */
void grid_left(struct grid *grid, const char *bytes);
void grid_right(struct grid *grid, const char *bytes);

/* The same, for a string that the grid then frees. */
void grid_take_left(struct grid *grid, char *bytes);
void grid_take_right(struct grid *grid, char *bytes);

/*
 * The columns so far tell the lines apart, so a second table repeats them. By default it is the
 * first.
 */
void grid_end_keys(struct grid *grid);

/* The next columns belong together, so a second table should begin here rather than among them. */
void grid_begin_group(struct grid *grid);

void grid_end_line(struct grid *grid);

/* A whole line of left-aligned cells, from a list that ends with NULL. */
void grid_titles(struct grid *grid, const char *const *titles);

/* Appends the table to `out`, and frees it. */
void grid_finish(struct grid *grid, GString *out);

/*
 * Appends a printable paragraph, wrapped to `width` or the page. Later lines line up after `lead`.
 */
void paragraph_within(GString *out, size_t width, const char *lead, const char *format, ...)
	G_GNUC_PRINTF(4, 5);
#define paragraph(out, ...) paragraph_within((out), PROSE_WIDTH, __VA_ARGS__)

/* Appends a line of shell, indented, and broken so that it can still be pasted. */
void command_within(GString *out, size_t width, const char *command);
