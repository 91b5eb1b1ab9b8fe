/* A finding is one entry in a review's lists of violations, of changes, or of what is in doubt. */
#pragma once

#include "sim/base/error.h"

struct finding {
	const char *kind; /* of a violation: the id of its rule or gap */
	const char *mode; /* of spectre_v2_user=, if a search of tasks has found it */
	char *text;	  /* a sentence without its full stop */
	const char *property;
	char *steps;	/* a sequence that shows it, or NULL */
	char *question; /* the first that shows a change in an answer */
	uint32_t repeats;

	/* The boot on which `explain --tree` shows it, if there is one. */
	const char *cpu;
	const char *cmdline;
	uint32_t cpus; /* a bit for each of processors[] on which that command line shows it */

	bool follows; /* from the last violation before it that does not */
	bool widens;  /* one of the unpatched kernel's own gaps */
	bool remains; /* of a violation that is gone: other sequences still show its kind */
	GStrv story;  /* the steps as sentences, or NULL */
};

void finding_clear(struct finding *finding);

GArray *findings_new(void);

/* Takes the finding. One whose text is there already only counts as a repeat. */
void findings_add(GArray *list, struct finding finding);

bool findings_have(const GArray *list, const char *kind);

/* Moves all of `from` to the end of `to`. */
void findings_move(GArray *to, GArray *from);

static inline struct finding *finding_at(const GArray *list, guint index)
{
	return &g_array_index(list, struct finding, index);
}
