#include "sim/study/sweep/values.h"

#include <math.h>
#include <string.h>

#define NUMBER "(\\d{1,12}(?:\\.\\d{1,9})?)"

enum {
	MAX_VALUES = 999999
};

struct progression {
	double first;
	double last;
	double step;
	bool multiplies;
	const char *unit;
};

static double value_at(const struct progression *range, uint32_t index)
{
	return range->multiplies ? range->first * pow(range->step, index)
				 : range->first + index * range->step;
}

static bool add_progression(GPtrArray *values, const struct progression *range, GError **error)
{
	/* So that 0.1..0.3 by 0.1 reaches its end. */
	const double end = range->last * (1 + 1e-9);

	if (range->last < range->first)
		return fail(error, "it runs backwards");
	if (range->multiplies ? range->step <= 1 || range->first == 0 : range->step == 0)
		return fail(error, "its steps never reach its end");
	if (value_at(range, MAX_VALUES - MIN(values->len, MAX_VALUES)) <= end)
		return fail(error, "that is past the limit of %d values", MAX_VALUES);
	for (uint32_t i = 0; value_at(range, i) <= end; i++) {
		char digits[G_ASCII_DTOSTR_BUF_SIZE];
		size_t length =
			strlen(g_ascii_formatd(digits, sizeof(digits), "%.6f", value_at(range, i)));

		while (digits[length - 1] == '0')
			length--;
		length -= digits[length - 1] == '.';
		g_ptr_array_add(values,
				g_strdup_printf("%.*s%s", (int)length, digits, range->unit));
	}
	return true;
}

static bool add_range(GPtrArray *values, const char *text, GError **error)
{
	g_autoptr(GRegex) form =
		g_regex_new("^" NUMBER " *([^\\d.\\s]*) *\\.\\. *" NUMBER
			    " *([^\\d.\\s]*)(?: +by +(x?) *" NUMBER " *([^\\d.\\s]*))?$",
			    G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
	enum {
		FIRST = 1,
		FIRST_UNIT,
		LAST,
		UNIT,
		TIMES,
		STEP,
		STEP_UNIT
	};
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(form, text, 0, &match))
		return fail(
			error,
			"expected the likes of '1..10 ms', '1..10 ms by 3' or '1..64 us by x2'");

	g_auto(GStrv) parts = g_match_info_fetch_all(match);
	const bool has_step = g_strv_length(parts) > STEP;

	if ((*parts[FIRST_UNIT] && g_ascii_strcasecmp(parts[FIRST_UNIT], parts[UNIT])) ||
	    (has_step && *parts[STEP_UNIT] && g_ascii_strcasecmp(parts[STEP_UNIT], parts[UNIT])))
		return fail(error, "it has one unit, which follows its end");
	return add_progression(
		values,
		&(struct progression){ g_ascii_strtod(parts[FIRST], NULL),
				       g_ascii_strtod(parts[LAST], NULL),
				       has_step ? g_ascii_strtod(parts[STEP], NULL) : 1,
				       has_step && *parts[TIMES], parts[UNIT] },
		error);
}

/* In "1, 2, 4 ms" the last unit is that of all. */
static char *shared_unit(const char *text)
{
	g_autoptr(GRegex) form =
		g_regex_new("^[\\d.\\s,]*\\d\\s*([^\\d.,\\s]+)\\s*$", G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(form, text, 0, &match) && !strstr(text, "..")
		       ? g_match_info_fetch(match, 1)
		       : g_strdup("");
}

GStrv values_expand(const char *text, GError **error)
{
	g_autofree char *unit = shared_unit(text);
	g_auto(GStrv) items = g_strsplit(*text ? text : " ", ",", -1);
	g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);

	for (char **item = items; *item; item++) {
		if (!*g_strstrip(*item)) {
			fail(error, "a value is missing in '%s'", text);
			return NULL;
		}
		if (!strstr(*item, "..")) {
			g_ptr_array_add(values, g_strconcat(*item, item[1] ? unit : "", NULL));
		} else if (!add_range(values, *item, error)) {
			g_prefix_error(error, "the range '%s': ", *item);
			return NULL;
		}
	}
	g_ptr_array_add(values, NULL);
	return (GStrv)g_ptr_array_steal(values, NULL);
}
