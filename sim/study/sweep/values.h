/* The values that a swept parameter takes. */
#pragma once

#include "sim/base/error.h"

enum {
	MAX_SWEEP_JOBS = 1000000
};

/*
 * A list with commas. Each item is a value, or a range such as "1..10 ms", "0..1 us by 0.25" or
 * "1..64 us by x2".
 */
GStrv values_expand(const char *text, GError **error);
