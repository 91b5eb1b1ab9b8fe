/* What a sample says about the quantity that it was drawn from. */
#pragma once

#include <stddef.h>

#include "sim/base/quantity.h"

struct estimate {
	double value;
	struct range interval; /* at 95% confidence; NaN if the sample is too small for one */
};

/* Assumes nothing of the distribution. Sorts the values, of which there is at least one. */
struct estimate estimate_median(double *values, size_t count);

/* By Student's t. */
struct estimate estimate_mean(const double *values, size_t count);
