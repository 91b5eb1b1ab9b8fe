/* From the request of a sweep to its jobs. */
#pragma once

#include "sim/setup/request.h"

/* As in sim/study/sweep/jobs.h, and in an order that depends on the request alone. */
GPtrArray *sweep_plan(const struct request *request, GError **error);
