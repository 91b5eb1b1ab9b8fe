/* Does several pieces of work on all cores, and says meanwhile how far they have come. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>

/* `share` is from 0 to 1, or less than 0 if the end is unknown. */
typedef void (*progress_handler)(double share);

/* The share of one piece that is done. Its worker sets it now and then. */
typedef _Atomic float gauge;

/* Does nothing if the gauge is NULL, or shows more already. */
static inline void gauge_raise(gauge *shown, double share)
{
	if (shown && (float)share > atomic_load_explicit(shown, memory_order_relaxed))
		atomic_store_explicit(shown, (float)share, memory_order_relaxed);
}

/* Returns when all are done. `on_progress` may be NULL, and is called on the caller's thread. */
void work_in_parallel(uint32_t pieces, void (*work)(void *data, uint32_t piece, gauge *done),
		      void *data, progress_handler on_progress);
