#include "sim/base/statistics.h"

#include <math.h>
#include <stdlib.h>

static const double confidence = 0.95;

static int by_value(const void *one, const void *other)
{
	const double difference = *(const double *)one - *(const double *)other;

	return (difference > 0) - (difference < 0);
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
