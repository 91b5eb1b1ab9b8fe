/* A stretch of a trace, CPU by CPU: who runs, where the barriers fall, and who is exposed. */
#pragma once

#include "sim/explain/explain.h"
#include "sim/study/plot/plot.h"

/* Of the request's first row. A window with no end shows the first few dozen switches. */
struct plot *timeline_draw(struct replay_request *request, const struct window *window,
			   GString *remarks, GError **error);
