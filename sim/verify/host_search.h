/*
 * A breadth-first search of a host's states: with guests, JIT programs or both.
 *
 * There are only thousands, so each is reached by playing its path again in a fresh host.
 */
#pragma once

#include "sim/verify/host_key.h"
#include "sim/verify/search.h"

/* As search_run(), for a host board and at most HOST_MAX_THREADS threads. */
void host_search_run(struct search *search, const struct engine_setup *setup,
		     const struct bounds *bounds);
