/* The kinds of value that several keys take. */
#include "sim/base/quantity.h"
#include "sim/sched/scenario/reading.h"

static picoseconds to_picoseconds(double ns)
{
	return (picoseconds)(ns * PS_PER_NS + 0.5);
}

bool read_duration(struct reading *reading, const char *text, bool may_vary,
		   struct duration *duration, GError **error)
{
	struct range range = { 0 };

	if (!quantity_read_time(text, &range, &duration->in_cycles, error))
		return false;
	if (range.high * PS_PER_NS > (double)LONGEST_TIME)
		return fail(error, "'%s' is too long: the limit is 10000 s", text);
	if (!may_vary && range.low != range.high)
		return fail(error, "this takes one time, not the range '%s'", text);
	duration->low = to_picoseconds(range.low);
	duration->high = to_picoseconds(range.high);
	if (duration->in_cycles && !reading->scenario->cycles_where)
		reading->scenario->cycles_where = reading->where;
	return true;
}

bool read_positive_time(struct reading *reading, const char *text, struct duration *duration,
			GError **error)
{
	return read_duration(reading, text, false, duration, error) &&
	       (duration->low >= PS_PER_NS ||
		fail(error, "this must be at least 1 ns, or 1 cycle"));
}

bool read_count(const char *what, const char *text, uint32_t max, uint32_t *count, GError **error)
{
	guint64 number;

	if (!g_ascii_string_to_unsigned(text, 10, 1, max, &number, NULL))
		return fail(error, "%s must be a whole number from 1 to %u, not '%.60s'", what, max,
			    text);
	*count = (uint32_t)number;
	return true;
}
