/*
 * Reduces a comparison to the three lists that a reviewer wants: the behaviour that has changed,
 * the violations that were added, and those that were removed. A finding is one entry in such a
 * list.
 */
#pragma once

#include "kernel-ref/review/compare.h"

struct finding {
	const char *kind; /* of a change: cell, step or answer; of a violation: its gap's id */
	const char *mode; /* NULL if the text says */
	char *text;
	const char *property;
	const struct sequence *sequence; /* may be NULL */
	char *question;			 /* the first that shows a change in an answer */
	uint32_t repeats;		 /* how often it was found again */
};

/* Each is an array of struct finding. What an earlier mode has shown is not repeated. */
struct findings {
	GArray *changed;
	GArray *added;
	GArray *removed;
};

/* The comparison must outlive them. The mode at index `first` comes first. */
struct findings findings_of(const struct comparison *comparison, uint32_t first);
void findings_clear(struct findings *findings);
