/* An exercise as a sheet to fill in, its key, and a sheet's grade. */
#pragma once

#include "sim/base/table.h"
#include "sim/explain/lab/grade.h"

/*
 * A sheet for practice has its seed. One for a class has `id` and `code`, which are otherwise NULL.
 */
void lab_report_sheet(const struct exercise *exercise, const char *id, const char *code,
		      GString *out);
void lab_report_key(const struct exercise *exercise, const char *id, GString *out);
void lab_report_grade(const struct exercise *exercise, const struct grade *grade, const char *path,
		      GString *out);

/* `beliefs` has a bit for each misconception. */
char *beliefs_text(uint32_t beliefs, bool by_name);

/* Each shows all that those before it do. */
enum lab_view {
	LAB_SHEET,
	LAB_KEY,
	LAB_GRADE,
};

/* The same for programs, with a row for each question. `grade` and `path` are only for a grade. */
struct table *lab_table_new(enum lab_view view);
void lab_table_add(struct table *table, enum lab_view view, const struct exercise *exercise,
		   const char *id, const struct grade *grade, const char *path);
