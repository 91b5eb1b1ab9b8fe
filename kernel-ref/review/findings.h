/*
 * Reduces a comparison to the lists that a reviewer wants: the behaviour that has changed, the
 * violations that were added or removed, and those that only luck had kept away.
 */
#pragma once

#include "kernel-ref/review/compare.h"
#include "kernel-ref/review/finding.h"

/* Each is an array of struct finding. What an earlier mode has shown is not repeated. */
struct findings {
	GArray *changed; /* whose kinds are cell, step and answer */
	GArray *added;
	GArray *removed;
	GArray *excused; /* in a gap of the unpatched kernel's own, which it escaped by chance */
};

/* The mode at index `first` comes first. Without a comparison, the lists are empty. */
struct findings findings_of(const struct comparison *comparison, uint32_t first);
void findings_clear(struct findings *findings);
