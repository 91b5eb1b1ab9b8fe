/* Rows of named columns, such as a query returns. */
#pragma once

#include "sim/base/error.h"

struct table_cell {
	const char *text; /* NULL for SQL's NULL */
	double number;	  /* NaN unless it is one */
};

struct table {
	GPtrArray *columns; /* their names */
	uint32_t rows;
	GArray *cells;
	GStringChunk *texts;
	uint64_t figures; /* a bit for each column that people should see aligned to the right */
};

struct table *table_new(void);
void table_free(struct table *table);

typedef struct table Table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* All columns come first, and then the cells, row by row. */
void table_add_column(struct table *table, const char *name);
void table_add_figure_column(struct table *table, const char *name);
void table_add_cell(struct table *table, const char *text, double number);
void table_add_text(struct table *table, const char *text);

/* The same, for a string that the table then frees. */
void table_take_text(struct table *table, char *text);

const struct table_cell *table_cell(const struct table *table, uint32_t row, uint32_t column);

static inline bool table_is_figure(const struct table *table, uint32_t column)
{
	return table->figures >> column & 1;
}

/* By a column's name, which must exist. NULL gives "" and NaN. */
const char *table_text(const struct table *table, uint32_t row, const char *column);
double table_number(const struct table *table, uint32_t row, const char *column);

/* The same for every row. The array ends with NULL, and the caller frees it but not its texts. */
const char **table_column_texts(const struct table *table, const char *column);
