/* Reads one number off a run. It sees nothing of what was published. */
#pragma once

#include "sim/sched/run.h"

/* `measure` is "QUANTITY" or "QUANTITY / QUANTITY"; see docs/validation.md. The run has one row. */
bool measure_run(const struct run *run, const char *measure, double *value, GError **error);
