/* The marks for a sheet, and what lies behind its wrong answers. */
#pragma once

#include "sim/explain/lab/sheet.h"

enum verdict_on_answer {
	ANSWER_MISSING,
	ANSWER_UNREADABLE, /* it is left for the teacher */
	ANSWER_WRONG,
	ANSWER_RIGHT,
};

struct grade {
	enum verdict_on_answer verdicts[MOST_QUESTIONS];
	char *remarks[MOST_QUESTIONS]; /* what an unreadable answer says, or why one is wrong; or
					  NULL */
	stepset yes;		       /* the questions to which the student has said so */
};

/* What grading a plug-in needs, since that builds and runs the student's code. */
struct workshop {
	const char *header; /* the text of ibpbsim/policy.h */
	bool is_confined;
};

/* Fails only if this machine cannot grade it. Whatever it returns, the grade must be cleared. */
bool grade_sheet(struct grade *grade, const struct sheet *sheet, const struct exercise *exercise,
		 const struct workshop *workshop, GError **error);
void grade_clear(struct grade *grade);

/* Those with this verdict. */
stepset grade_questions(const struct grade *grade, const struct exercise *exercise,
			enum verdict_on_answer verdict);
uint32_t grade_score(const struct grade *grade, const struct exercise *exercise);

/*
 * A bit for each misconception that gives this wrong answer. Where several do, those are preferred
 * that the student has also shown at a question that only they get wrong.
 */
uint32_t grade_diagnose(const struct grade *grade, const struct exercise *exercise,
			uint32_t question);

/*
 * A bit for each misconception that the student has followed wherever it leads to a wrong answer.
 */
uint32_t grade_beliefs(const struct grade *grade, const struct exercise *exercise);

/* The same as grade_sheet(), for that one kind. */
bool grade_plugin(struct grade *grade, const struct sheet *sheet, const struct exercise *exercise,
		  const struct workshop *workshop, GError **error);
