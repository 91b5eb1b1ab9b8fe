/*
 * A class: an exercise for each student of a roster, and the sheets that they hand in.
 *
 * A student's seed is a keyed hash of the id, and stands nowhere on the sheet. The sheet has a
 * short code instead, which tells whose exercise it is and from which nothing can be worked out.
 */
#pragma once

#include "sim/base/parallel.h"
#include "sim/explain/lab/grade.h"

enum student_status {
	STUDENT_MISSING,
	STUDENT_COPIED,
	STUDENT_UNCLEAR, /* the teacher must look at it, and the score so far may rise */
	STUDENT_GRADED,
	STUDENT_STATUSES,
};

extern const char *const student_status_names[STUDENT_STATUSES];

struct student {
	char *id;
	char *code;
	struct exercise *exercise;
	enum student_status status;
	char *sheet; /* its path, or NULL */
	struct grade grade;
	GString *note; /* for the teacher */
};

struct class
{
	bool is_confirmed; /* some sheet that was handed in follows from this secret */
	uint32_t count;
	struct student *students;
};

struct class *class_new(char *const *ids, const char *secret,
			const struct exercise_request *request);
void class_free(struct class *class);

/* It replaces no file, as that may hold a student's answers. */
bool class_write_sheets(const struct class *class, const char *folder, GError **error);

/* `strays` gets a sentence for each sheet that is no student's. */
bool class_grade(struct class *class, const char *const *paths, const struct workshop *workshop,
		 progress_handler on_progress, GPtrArray *strays, GError **error);
