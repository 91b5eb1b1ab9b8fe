/*
 * A sighting is a violation together with the outcomes that show it. Violations that some outcome
 * shows together are taken to have one cause: the one that is simplest to bring about.
 */
#pragma once

#include "kernel-ref/review/finding.h"

enum {
	MAX_OUTCOMES = 1 << 14
};

struct sighting {
	struct finding finding;
	const char *key; /* interned; violations with the same are taken for one */
	uint32_t topic;
	uint32_t rank; /* the lower, the nearer to a cause */
	uint64_t outcomes[MAX_OUTCOMES / 64];
};

GPtrArray *sightings_new(void);

/* Moves their findings to the list: each cause, followed by its consequences. */
void sightings_group(GPtrArray *sightings, GArray *violations);
