#include "sim/base/grid.h"

#include <stdbool.h>

#include "sim/base/text.h"

struct cell {
	char *text; /* NULL ends a line */
	uint32_t width;
	uint32_t column;
	bool right;
};

struct grid {
	GArray *cells;
	GArray *widths;
	uint32_t column;
};

struct grid *grid_new(void)
{
	struct grid *grid = g_new0(struct grid, 1);

	grid->cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
	grid->widths = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	return grid;
}

static uint32_t width_of(const char *text)
{
	uint32_t width = 0;

	for (; *text; text = g_utf8_next_char(text)) {
		const gunichar character = g_utf8_get_char(text);

		if (!g_unichar_iszerowidth(character))
			width += g_unichar_iswide(character) ? 2 : 1;
	}
	return width;
}

static void add(struct grid *grid, const char *bytes, bool right)
{
	struct cell cell = { .text = text_printable(bytes),
			     .column = grid->column++,
			     .right = right };

	cell.width = width_of(cell.text);
	g_array_append_val(grid->cells, cell);
	g_array_set_size(grid->widths, MAX(grid->widths->len, grid->column));

	uint32_t *widest = &g_array_index(grid->widths, uint32_t, cell.column);

	*widest = MAX(*widest, cell.width);
}

void grid_left(struct grid *grid, const char *bytes)
{
	add(grid, bytes, false);
}

void grid_right(struct grid *grid, const char *bytes)
{
	add(grid, bytes, true);
}

void grid_take_left(struct grid *grid, char *bytes)
{
	grid_left(grid, bytes);
	g_free(bytes);
}

void grid_take_right(struct grid *grid, char *bytes)
{
	grid_right(grid, bytes);
	g_free(bytes);
}

void grid_end_line(struct grid *grid)
{
	const struct cell end = { 0 };

	g_array_append_val(grid->cells, end);
	grid->column = 0;
}

void grid_finish(struct grid *grid, GString *out)
{
	g_autoptr(GString) line = g_string_new(NULL);

	for (guint i = 0; i < grid->cells->len; i++) {
		const struct cell *cell = &g_array_index(grid->cells, struct cell, i);

		if (!cell->text) {
			g_string_append_printf(out, "%s\n", g_strchomp(line->str));
			g_string_truncate(line, 0);
			continue;
		}

		const int gap =
			(int)(g_array_index(grid->widths, uint32_t, cell->column) - cell->width);

		g_string_append_printf(line, "%*s%s%*s  ", cell->right ? gap : 0, "", cell->text,
				       cell->right ? 0 : gap, "");
		g_free(cell->text);
	}
	g_array_unref(grid->cells);
	g_array_unref(grid->widths);
	g_free(grid);
}

void paragraph_within(GString *out, size_t width, const char *lead, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *bytes = g_strdup_vprintf(format, arguments);
	g_autofree char *text = text_printable(bytes);

	va_end(arguments);
	text_append_wrapped(out, lead, text, width);
}

void grid_titles(struct grid *grid, const char *const *titles)
{
	for (; *titles; titles++)
		grid_left(grid, *titles);
	grid_end_line(grid);
}
