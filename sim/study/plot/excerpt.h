/* What a timeline shows, as a replay's observer gathers it. */
#pragma once

#include "sim/core/engine.h"
#include "sim/trace/window.h"

enum {
	MOST_EXCERPT_SWITCHES = 20000
};

/* A time in which nothing changed on a CPU; or with no length, a barrier. */
struct stretch {
	uint64_t from_ns;
	uint64_t to_ns;
	uint32_t cpu;
	const char *name; /* interned, with its role or domain; NULL while it is idle */
	bool exposed;
};

struct excerpt {
	uint64_t from_ns;
	uint64_t to_ns;
	GArray *stretches;
	GArray *barriers;
	uint32_t switches;
};

struct scout;

/* Unless it `searches`, it keeps the first excerpt of the window. The window must outlive it. */
struct scout *scout_new(const struct window *window, bool searches, const GPtrArray *domains);
void scout_free(struct scout *scout);
void scout_observe(void *data, const struct engine *engine, const struct step *step,
		   const struct outcome *outcome);

/* After the last step. It stays the scout's. */
const struct excerpt *scout_finish(struct scout *scout);
