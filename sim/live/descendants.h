/* All the processes below the calling one, as /proc shows them. */
#pragma once

#include "sim/base/error.h"

void descendants_signal(int number);

/* What repeated looks at their threads have shown. */
struct census {
	GHashTable *totals;    /* the switches of each process, by its id */
	GHashTable *crossings; /* the same for those that census_crossings() counts */
	bool has_strayed;      /* a thread was allowed on another CPU */
};

struct census census_new(void);
void census_clear(struct census *census);

/* Takes one more look. Every thread is meant to be pinned to `cpu`. */
void census_take(struct census *census, uint32_t cpu);

/*
 * How many of their switches cannot have been between two threads of one process. It is a lower
 * bound, which leaves out whatever a process did after the last look at it.
 */
double census_crossings(const struct census *census);
