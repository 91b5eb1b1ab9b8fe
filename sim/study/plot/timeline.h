/* A stretch of a trace, CPU by CPU: who runs, where the barriers fall, and who is exposed. */
#pragma once

#include "sim/explain/explain.h"
#include "sim/study/plot/plot.h"

/*
 * Of the request's first row. A window with no end shows a few dozen switches of its busiest CPU.
 * If it has no start either, they are those in which there is most to see.
 */
struct plot *timeline_draw(struct replay_request *request, const struct window *window,
			   bool has_start, GString *remarks, GError **error);
