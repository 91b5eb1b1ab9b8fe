/*
 * Reads a sheet as students hand it in: with a name on top, a greeting at the end, wrapped lines or
 * a mail's quoting, or as a bare list of answers. It takes what is clear, and guesses nothing.
 */
#pragma once

#include "sim/explain/lab/exercise.h"

enum sheet_key {
	SHEET_SEED,
	SHEET_POLICY,
	SHEET_EXERCISE,
	SHEET_ID,
	SHEET_CODE,
	SHEET_KEYS,
};

/* One place at which a question is numbered. A reply may have the same question twice. */
struct reply {
	uint32_t question;    /* from 0 */
	char *text;	      /* the question as the sheet has it, or NULL */
	GString *answer;      /* with any lines that continue it */
	bool may_be_greeting; /* the answer is a sentence that stands apart from its question */
};

struct sheet {
	char *path;
	char *content;		  /* without a mail's quoting */
	char *values[SHEET_KEYS]; /* each may be NULL */
	GArray *replies;
	uint32_t stray_line; /* one that answers a question which no sheet has; or 0 */
};

struct sheet *sheet_read(const char *path, GError **error);
void sheet_free(struct sheet *sheet);

/* How many of the questions that the sheet repeats are, and are not, this exercise's. */
struct likeness {
	uint32_t same;
	uint32_t different;
};

struct likeness sheet_likeness(const struct sheet *sheet, const struct exercise *exercise);

enum word_answer {
	ANSWER_NO,
	ANSWER_YES,
	ANSWER_UNCLEAR,
};

enum word_answer answer_in_words(const char *answer);
