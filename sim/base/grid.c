#include "sim/base/grid.h"

#include <string.h>

#include "sim/base/text.h"

enum {

	GAP = 2,	    /* between columns */
	READABLE_WIDTH = 30 /* a column of sentences needs no more */
};

static size_t page_columns = USUAL_PAGE_WIDTH;

void page_set_width(size_t columns)
{
	page_columns = MAX(columns, NARROWEST_PAGE);
}

size_t page_width(void)
{
	return page_columns;
}

struct cell {
	char *text;
	bool right;
};

struct column {
	size_t full;
	size_t unbroken; /* its longest word, or its longest figure */
	size_t width;	 /* in the table that is being written */
	bool begins_group;
};

struct grid {
	GPtrArray *lines; /* of arrays of cells; the last is the current one */
	GArray *columns;
	guint keys;
};

static void clear_cell(gpointer cell)
{
	g_free(((struct cell *)cell)->text);
}

void grid_end_line(struct grid *grid)
{
	GArray *line = g_array_new(FALSE, FALSE, sizeof(struct cell));

	g_array_set_clear_func(line, clear_cell);
	g_ptr_array_add(grid->lines, line);
}

struct grid *grid_new(void)
{
	struct grid *grid = g_new(struct grid, 1);

	*grid = (struct grid){ g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
			       g_array_new(FALSE, TRUE, sizeof(struct column)), 1 };
	grid_end_line(grid);
	return grid;
}

static GArray *current_line(const struct grid *grid)
{
	return grid->lines->pdata[grid->lines->len - 1];
}

static struct column *column_at(const struct grid *grid, guint index)
{
	return &g_array_index(grid->columns, struct column, index);
}

static struct column *next_column(struct grid *grid)
{
	g_array_set_size(grid->columns, MAX(grid->columns->len, current_line(grid)->len + 1));
	return column_at(grid, current_line(grid)->len);
}

static void add(struct grid *grid, const char *bytes, bool right)
{
	const struct cell cell = { text_printable(bytes), right };
	struct column *column = next_column(grid);
	g_auto(GStrv) words = g_strsplit(cell.text, " ", right ? 1 : -1);

	column->full = MAX(column->full, text_width(cell.text));
	for (char **word = words; *word; word++)
		column->unbroken =
			MAX(column->unbroken, text_width(*word) + strspn(cell.text, " "));
	g_array_append_val(current_line(grid), cell);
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

void grid_end_keys(struct grid *grid)
{
	grid->keys = current_line(grid)->len;
}

void grid_begin_group(struct grid *grid)
{
	next_column(grid)->begins_group = true;
}

void grid_titles(struct grid *grid, const char *const *titles)
{
	for (; *titles; titles++)
		grid_left(grid, *titles);
	grid_end_line(grid);
}

/* One of the tables that a grid is written as: its keys, and then these columns. */
struct part {
	guint first;
	guint end;
};

static bool is_in(const struct grid *grid, struct part part, guint column)
{
	return column < grid->keys || (column >= part.first && column < part.end);
}

/* Any narrower, and its cells would take too many lines. */
static size_t readable_width(const struct column *column)
{
	return MIN(MAX(column->unbroken, MIN(column->full / 2, READABLE_WIDTH)), column->full);
}

static bool fits(const struct grid *grid, struct part part)
{
	size_t width = 0;

	for (guint i = 0; i < grid->columns->len; i++)
		width += is_in(grid, part, i) ? readable_width(column_at(grid, i)) + GAP : 0;
	return width <= page_columns + GAP;
}

static struct part part_from(const struct grid *grid, guint first)
{
	struct part part = { first, first + 1 };

	while (part.end < grid->columns->len && fits(grid, (struct part){ first, part.end + 1 }))
		part.end++;
	for (guint end = part.end; part.end < grid->columns->len && end > first; end--) {
		if (!column_at(grid, end)->begins_group)
			continue;
		return (struct part){ first, end };
	}
	return part;
}

/* Takes from the widest column that can spare it. Failing that, even words are broken. */
static void share_width(const struct grid *grid, struct part part)
{
	size_t total = 0;

	for (guint i = 0; i < grid->columns->len; i++) {
		column_at(grid, i)->width =
			is_in(grid, part, i) ? MIN(column_at(grid, i)->full, page_columns) : 0;
		total += is_in(grid, part, i) ? column_at(grid, i)->width + GAP : 0;
	}
	for (; total > page_columns + GAP; total--) {
		struct column *giver = column_at(grid, 0);

		for (guint i = 1; i < grid->columns->len; i++) {
			struct column *column = column_at(grid, i);
			const bool can_spare = column->width > readable_width(column);

			if (can_spare != (giver->width > readable_width(giver))
				    ? can_spare
				    : column->width > giver->width)
				giver = column;
		}
		giver->width--;
	}
}

/* A wrapped cell keeps its indent. */
static GStrv pieces_of(const struct cell *cell, size_t width)
{
	g_autofree char *indent = g_strndup(cell->text, strspn(cell->text, " "));
	g_autoptr(GString) wrapped = g_string_new(NULL);

	if (text_width(cell->text) <= width)
		return g_strsplit(cell->text, "\n", 1);
	text_append_wrapped(wrapped, indent, cell->text + strlen(indent), width);
	return g_strsplit(g_strchomp(wrapped->str), "\n", -1);
}

static void write_line(const struct grid *grid, struct part part, const GArray *line, GString *out)
{
	g_autoptr(GPtrArray) pieces = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
	guint height = 1;

	for (guint i = 0; i < line->len; i++) {
		g_ptr_array_add(pieces, is_in(grid, part, i)
						? pieces_of(&g_array_index(line, struct cell, i),
							    column_at(grid, i)->width)
						: NULL);
		height = MAX(height, pieces->pdata[i] ? g_strv_length(pieces->pdata[i]) : 0);
	}
	for (guint level = 0; level < height; level++) {
		g_autoptr(GString) text = g_string_new(NULL);

		for (guint i = 0; i < line->len; i++) {
			char **own = pieces->pdata[i];

			if (!own)
				continue;

			const char *piece = level < g_strv_length(own) ? own[level] : "";
			const size_t width = column_at(grid, i)->width;
			const int spare = (int)(width - MIN(text_width(piece), width));
			const bool right = g_array_index(line, struct cell, i).right;

			g_string_append_printf(text, "%*s%s%*s", right ? spare : 0, "", piece,
					       GAP + (right ? 0 : spare), "");
		}
		/* A heading's line may have nothing above these columns. */
		if (*g_strchomp(text->str))
			g_string_append_printf(out, "%s\n", text->str);
	}
}

void grid_finish(struct grid *grid, GString *out)
{
	struct part part = { grid->keys, grid->keys };

	do {
		g_string_append(out, part.end > grid->keys ? "\n" : "");
		part = part_from(grid, part.end);
		share_width(grid, part);
		for (guint i = 0; i < grid->lines->len; i++)
			write_line(grid, part, grid->lines->pdata[i], out);
	} while (part.end < grid->columns->len);
	g_ptr_array_unref(grid->lines);
	g_array_unref(grid->columns);
	g_free(grid);
}

void paragraph_within(GString *out, size_t width, const char *lead, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *bytes = g_strdup_vprintf(format, arguments);
	g_autofree char *text = text_printable(bytes);

	va_end(arguments);
	text_append_wrapped(out, lead, text, MIN(width, page_columns));
}

/*
 * Between words, a backslash joins the lines. Within quotes only a sequence is ever long enough to
 * need a break, and that may have one after any comma.
 */
void command_within(GString *out, size_t width, const char *command)
{
	g_autofree char *printable = text_printable(command);
	g_auto(GStrv) words = g_strsplit(printable, " ", -1);
	const size_t room = MIN(width, page_columns) - strlen(" \\");
	size_t column = 1;
	bool is_quoted = false;

	g_string_append_c(out, ' ');
	for (char **word = words; *word; word++) {
		const bool may_break =
			word > words && (!is_quoted || g_str_has_suffix(word[-1], ","));
		size_t unbroken = text_width(*word);

		for (char **next = word;
		     next[1] && !is_quoted && **word == '\'' && !g_str_has_suffix(*next, "'") &&
		     !g_str_has_suffix(*next, ",");
		     next++)
			unbroken += 1 + text_width(next[1]);
		if (may_break && column + 1 + unbroken > room) {
			g_string_append(out, is_quoted ? "\n   " : " \\\n   ");
			column = 3;
		}
		g_string_append_printf(out, " %s", *word);
		column += 1 + text_width(*word);
		for (const char *quote = *word; (quote = strchr(quote, '\'')); quote++)
			is_quoted = !is_quoted;
	}
	g_string_append_c(out, '\n');
}
