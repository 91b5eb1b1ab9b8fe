#include "sim/base/statistics.h"

#include <math.h>
#include <stdlib.h>

static const double confidence = 0.95;

static int by_value(const void *one, const void *other)
{
	const double first = *(const double *)one;
	const double second = *(const double *)other;

	return (first > second) - (first < second);
}

struct estimate estimate_median(double *values, size_t count)
{
	/* The number of values below the median is binomial. */
	double chance = pow(0.5, (double)count);
	double tail = chance;
	struct range interval = { NAN, NAN };

	qsort(values, count, sizeof(*values), by_value);
	for (size_t below = 0; below < count / 2 && 2 * tail <= 1 - confidence; below++) {
		interval = (struct range){ values[below], values[count - 1 - below] };
		chance *= (double)(count - below) / (double)(below + 1);
		tail += chance;
	}
	return (struct estimate){ (values[(count - 1) / 2] + values[count / 2]) / 2, interval };
}

/* P(|T| < t), where tan(angle) = t / sqrt(freedom). Abramowitz and Stegun, 26.7.3 and 26.7.4. */
static double chance_within(double angle, size_t freedom)
{
	const bool is_odd = freedom % 2;
	const double cosine = cos(angle);
	double term = is_odd ? cosine : 1;
	double sum = 0;

	for (size_t power = is_odd; power < freedom - is_odd; power += 2) {
		sum += term;
		term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
	}
	return is_odd ? (angle + sin(angle) * sum) / G_PI_2 : sin(angle) * sum;
}

static double student_quantile(size_t freedom)
{
	struct range angle = { 0, G_PI_2 };

	while (angle.high - angle.low > 1e-12) {
		const double middle = (angle.low + angle.high) / 2;

		*(chance_within(middle, freedom) < confidence ? &angle.low : &angle.high) = middle;
	}
	return tan(angle.low) * sqrt((double)freedom);
}

struct estimate estimate_mean(const double *values, size_t count)
{
	double mean = 0;
	double squares = 0;

	/* Welford's method, by which equal values have no spread at all. */
	for (size_t i = 0; i < count; i++) {
		const double step = values[i] - mean;

		mean += step / (double)(i + 1);
		squares += step * (values[i] - mean);
	}

	const double margin = count < 2 ? (double)NAN
					: student_quantile(count - 1) *
						  sqrt(squares / (double)(count * (count - 1)));

	return (struct estimate){ mean, { mean - margin, mean + margin } };
}

struct ratio {
	double value;
	double standard_error;
};

/* The ratio estimator, with the variance of its residuals (Cochran, Sampling Techniques, ch. 6). */
static struct ratio ratio_of(const struct count_pair *pairs, size_t count)
{
	struct count_pair sum = { 0 };
	double squares = 0;

	for (size_t i = 0; i < count; i++)
		sum = (struct count_pair){ sum.part + pairs[i].part, sum.whole + pairs[i].whole };
	for (size_t i = 0; i < count; i++)
		squares += pow(pairs[i].part - sum.part * pairs[i].whole / sum.whole, 2);
	return (struct ratio){ sum.part / sum.whole,
			       sqrt(squares * (double)count / (double)(count - 1)) / sum.whole };
}

struct range ratio_interval_over_runs(const struct count_pair *pairs, size_t count)
{
	if (count < 2)
		return (struct range){ NAN, NAN };

	const struct ratio ratio = ratio_of(pairs, count);
	const double margin = student_quantile(count - 1) * ratio.standard_error;

	return isfinite(margin)
		       ? (struct range){ MAX(ratio.value - margin, 0), ratio.value + margin }
		       : (struct range){ NAN, NAN };
}

enum {
	/* Longer blocks keep more of a workload's phases whole, but fewer give a poor spread. */
	BLOCKS = 16,
	RESAMPLES = 2000,
};

/* Stretches with no count say nothing of the ratio, and would leave some blocks empty. */
static bool cut_into_blocks(const struct count_pair *pairs, size_t count,
			    struct count_pair blocks[BLOCKS])
{
	size_t busy = 0;
	size_t placed = 0;

	for (size_t i = 0; i < count; i++)
		busy += pairs[i].part + pairs[i].whole > 0;
	for (size_t i = 0; busy && i < count; i++) {
		if (pairs[i].part + pairs[i].whole <= 0)
			continue;

		struct count_pair *block = &blocks[placed++ * BLOCKS / busy];

		block->part += pairs[i].part;
		block->whole += pairs[i].whole;
	}
	return busy >= BLOCKS;
}

/*
 * The bootstrap-t, on the logarithm of the ratio (Efron and Tibshirani, An Introduction to the
 * Bootstrap, ch. 12). Plain percentiles of so few blocks give too narrow an interval.
 */
struct range ratio_interval_over_time(const struct count_pair *pairs, size_t count)
{
	struct count_pair blocks[BLOCKS] = { 0 };
	double distances[RESAMPLES];

	if (!cut_into_blocks(pairs, count, blocks))
		return (struct range){ NAN, NAN };

	const struct ratio ratio = ratio_of(blocks, BLOCKS);
	/* The seed is fixed, so that a database always gives the same interval. */
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (size_t i = 0; i < RESAMPLES; i++) {
		struct count_pair drawn[BLOCKS];

		for (size_t block = 0; block < BLOCKS; block++)
			drawn[block] = blocks[g_rand_int_range(random, 0, BLOCKS)];

		const struct ratio resampled = ratio_of(drawn, BLOCKS);
		distances[i] = resampled.value == ratio.value
				       ? 0
				       : log(resampled.value / ratio.value) * resampled.value /
						 resampled.standard_error;
		/* A draw with none of one count is as far off as can be. */
		if (isnan(distances[i]))
			distances[i] = resampled.value == 0 ? -INFINITY : INFINITY;
	}
	if (ratio.standard_error == 0)
		return (struct range){ ratio.value, ratio.value };
	qsort(distances, RESAMPLES, sizeof(*distances), by_value);

	const size_t tail = (size_t)((1 - confidence) / 2 * RESAMPLES);
	const double step = ratio.standard_error / ratio.value;
	const struct range interval = { ratio.value * exp(-distances[RESAMPLES - 1 - tail] * step),
					ratio.value * exp(-distances[tail] * step) };

	return isfinite(interval.high) ? interval : (struct range){ NAN, NAN };
}
