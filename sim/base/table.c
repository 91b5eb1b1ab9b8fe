#include "sim/base/table.h"

#include <math.h>

struct table *table_new(void)
{
	struct table *table = g_new(struct table, 1);

	*table = (struct table){ g_ptr_array_new(),
				 .cells = g_array_new(FALSE, FALSE, sizeof(struct table_cell)),
				 .texts = g_string_chunk_new(1024) };
	return table;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	g_ptr_array_unref(table->columns);
	g_array_unref(table->cells);
	g_string_chunk_free(table->texts);
	g_free(table);
}

void table_add_column(struct table *table, const char *name)
{
	g_ptr_array_add(table->columns, g_string_chunk_insert(table->texts, name));
}

void table_add_figure_column(struct table *table, const char *name)
{
	table->figures |= UINT64_C(1) << table->columns->len;
	table_add_column(table, name);
}

void table_add_cell(struct table *table, const char *text, double number)
{
	const struct table_cell cell = { text ? g_string_chunk_insert(table->texts, text) : NULL,
					 number };

	g_array_append_val(table->cells, cell);
	table->rows = table->cells->len / table->columns->len;
}

void table_add_text(struct table *table, const char *text)
{
	table_add_cell(table, text, (double)NAN);
}

void table_take_text(struct table *table, char *text)
{
	table_add_text(table, text);
	g_free(text);
}

const struct table_cell *table_cell(const struct table *table, uint32_t row, uint32_t column)
{
	return &g_array_index(table->cells, struct table_cell, row * table->columns->len + column);
}

static const struct table_cell *cell_named(const struct table *table, uint32_t row,
					   const char *name)
{
	guint column = 0;
	const bool found =
		g_ptr_array_find_with_equal_func(table->columns, name, g_str_equal, &column);

	g_assert(found && row < table->rows);
	return table_cell(table, row, column);
}

const char *table_text(const struct table *table, uint32_t row, const char *column)
{
	const char *text = cell_named(table, row, column)->text;

	return text ? text : "";
}

double table_number(const struct table *table, uint32_t row, const char *column)
{
	return cell_named(table, row, column)->number;
}

const char **table_column_texts(const struct table *table, const char *column)
{
	const char **texts = g_new0(const char *, table->rows + 1);

	for (uint32_t row = 0; row < table->rows; row++)
		texts[row] = table_text(table, row, column);
	return texts;
}
