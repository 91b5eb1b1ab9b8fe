#include "sim/study/store/aggregates.h"

#include <math.h>

#include "sim/base/statistics.h"

static void gather(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	GArray **values = sqlite3_aggregate_context(context, sizeof(GArray *));

	for (int i = 0; i < count; i++)
		if (!values || sqlite3_value_type(arguments[i]) == SQLITE_NULL)
			return;
	if (!*values)
		*values = g_array_new(FALSE, FALSE, sizeof(double));
	for (int i = 0; i < count; i++)
		g_array_append_vals(*values, &(double){ sqlite3_value_double(arguments[i]) }, 1);
}

/* NULL if there was no row. */
static GArray *gathered(sqlite3_context *context)
{
	GArray **values = sqlite3_aggregate_context(context, 0);

	return values ? *values : NULL;
}

/* SQLite takes NaN for NULL. */
static void finish_margin(sqlite3_context *context)
{
	g_autoptr(GArray) values = gathered(context);

	if (!values)
		return;

	const struct estimate mean = estimate_mean((double *)values->data, values->len);

	sqlite3_result_double(context, mean.interval.high - mean.value);
}

static void finish_interval(sqlite3_context *context,
			    struct range (*method)(const struct count_pair *, size_t))
{
	g_autoptr(GArray) values = gathered(context);

	if (!values)
		return;

	const struct range interval = method((struct count_pair *)values->data, values->len / 2);

	if (!isnan(interval.low))
		sqlite3_result_text(
			context, sqlite3_mprintf("[%!.12g, %!.12g]", interval.low, interval.high),
			-1, sqlite3_free);
}

static void finish_over_runs(sqlite3_context *context)
{
	finish_interval(context, ratio_interval_over_runs);
}

static void finish_over_time(sqlite3_context *context)
{
	finish_interval(context, ratio_interval_over_time);
}

void aggregates_define(sqlite3 *db)
{
	const int flags = SQLITE_UTF8 | SQLITE_INNOCUOUS;

	sqlite3_create_function(db, "margin", 1, flags, NULL, NULL, gather, finish_margin);
	sqlite3_create_function(db, "ratio_interval_over_runs", 2, flags, NULL, NULL, gather,
				finish_over_runs);
	sqlite3_create_function(db, "ratio_interval_over_time", 2, flags, NULL, NULL, gather,
				finish_over_time);
}
