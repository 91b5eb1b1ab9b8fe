/* An exercise as a sheet to fill in, its key, and a sheet's grade. */
#pragma once

#include "sim/base/table.h"
#include "sim/explain/lab/sheet.h"

void lab_report_sheet(const struct exercise *exercise, GString *out);
void lab_report_key(const struct exercise *exercise, GString *out);
void lab_report_grade(const struct exercise *exercise, const struct sheet *sheet, const char *path,
		      GString *out);

/* Each shows all that those before it do. */
enum lab_view {
	LAB_SHEET,
	LAB_KEY,
	LAB_GRADE,
};

/* The same for programs, with a row for each step. `sheet` and `path` are only for a grade. */
struct table *lab_table_new(enum lab_view view);
void lab_table_add(struct table *table, enum lab_view view, const struct exercise *exercise,
		   const struct sheet *sheet, const char *path);
