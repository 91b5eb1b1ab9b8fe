/* A student's answers, and what lies behind the wrong ones. */
#pragma once

#include "sim/explain/lab/exercise.h"

struct sheet {
	char *seed;
	char *policy; /* or NULL */
	stepset answered;
	stepset unreadable; /* neither yes nor no, and so not answered */
	stepset barriers;
};

/* Whatever it returns, the sheet must be cleared. */
bool sheet_read(const char *path, struct sheet *sheet, GError **error);
void sheet_clear(struct sheet *sheet);

/* Those that are answered, and wrongly. */
stepset sheet_wrong_steps(const struct sheet *sheet, const struct exercise *exercise);

/*
 * A bit for each misconception that gives this wrong step. Where several do, those are preferred
 * that the student has also shown at a step that only they get wrong.
 */
uint32_t sheet_diagnose(const struct sheet *sheet, const struct exercise *exercise, uint32_t step);
