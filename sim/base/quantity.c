#include "sim/base/quantity.h"

bool quantity_read(const char *text, const char *const *units, struct range *range, guint *unit,
		   GError **error)
{
	g_autoptr(GRegex) form = g_regex_new(
		"^(\\d{1,12}(?:\\.\\d+)?)(?: to (\\d{1,12}(?:\\.\\d+)?))? ?([^\\d.,\\s]*)$",
		G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(form, text, 0, &match))
		return fail(
			error,
			"expected a number that is not negative, such as 1.5, or 'LOW to HIGH', "
			"and a unit; not '%.60s'",
			text);

	g_auto(GStrv) parts = g_match_info_fetch_all(match);

	range->low = g_ascii_strtod(parts[1], NULL);
	range->high = *parts[2] ? g_ascii_strtod(parts[2], NULL) : range->low;
	if (range->high < range->low)
		return fail(error, "the range '%s' runs backwards", text);
	if (!*parts[3] && *units[0])
		return fail(error, "'%s' lacks a unit, such as %s", text, units[0]);
	return choose("unit", parts[3], units, unit, error);
}

static bool read_in_one_unit(const char *text, struct range *range, bool *in_cycles, GError **error)
{
	/* The micro sign and the Greek letter look alike, and share a capital. */
	static const char *const units[] = { "ns", "us", "\u00b5s", "ms", "s", "cycles", NULL };
	static const double ns_per_unit[] = { 1, 1e3, 1e3, 1e6, 1e9, 1 };
	g_autoptr(GString) plain = g_string_new(text);
	guint unit = 0;

	g_string_replace(plain, "\u03bc", "\u00b5", 0);
	g_string_replace(plain, "\u039c", "\u00b5", 0);
	if (!quantity_read(plain->str, units, range, &unit, error))
		return false;
	*in_cycles = unit == G_N_ELEMENTS(ns_per_unit) - 1;
	range->low *= ns_per_unit[unit];
	range->high *= ns_per_unit[unit];
	return true;
}

/* Each end of a range may have its own unit. */
bool quantity_read_time(const char *text, struct range *range, bool *in_cycles, GError **error)
{
	g_auto(GStrv) ends =
		g_regex_split_simple("(?<=s) to ", text, G_REGEX_RAW | G_REGEX_CASELESS, 0);
	struct range high = { 0 };
	bool high_in_cycles = false;

	if (g_strv_length(ends) != 2)
		return read_in_one_unit(text, range, in_cycles, error);
	if (!read_in_one_unit(ends[0], range, in_cycles, error) ||
	    !read_in_one_unit(ends[1], &high, &high_in_cycles, error))
		return false;
	range->high = high.high;
	return (*in_cycles == high_in_cycles && range->low <= range->high) ||
	       fail(error, "the range '%s' runs backwards, or mixes cycles and time", text);
}

bool quantity_read_clock(const char *text, double *ghz, GError **error)
{
	static const char *const units[] = { "GHz", "MHz", NULL };
	struct range clock = { 0 };
	guint unit = 0;

	if (!quantity_read(text, units, &clock, &unit, error))
		return false;
	*ghz = unit ? clock.low / 1000 : clock.low;
	return (clock.low > 0 && clock.low == clock.high) ||
	       fail(error, "the clock must be one rate above 0");
}
