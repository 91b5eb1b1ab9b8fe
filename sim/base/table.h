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
};

struct table *table_new(void);
void table_free(struct table *table);

typedef struct table Table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* All columns come first, and then the cells, row by row. */
void table_add_column(struct table *table, const char *name);
void table_add_cell(struct table *table, const char *text, double number);
void table_add_text(struct table *table, const char *text);

/* The same, for a string that the table then frees. */
void table_take_text(struct table *table, char *text);

const struct table_cell *table_cell(const struct table *table, uint32_t row, uint32_t column);

/* By a column's name, which must exist. NULL gives "" and NaN. */
const char *table_text(const struct table *table, uint32_t row, const char *column);
double table_number(const struct table *table, uint32_t row, const char *column);
