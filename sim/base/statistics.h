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

/* Two counts that were taken together, as of one recording or one stretch of time. */
struct count_pair {
	double part;
	double whole;
};

/*
 * Both give the 95% interval of the sum of the parts over the sum of the wholes, or NaN if there
 * are too few pairs. The first takes the pairs to be independent. The second takes them in order of
 * time, where neighbours may be alike. docs/studies.md has the methods.
 */
struct range ratio_interval_over_runs(const struct count_pair *pairs, size_t count);
struct range ratio_interval_over_time(const struct count_pair *pairs, size_t count);
