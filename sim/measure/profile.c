#include "sim/measure/profile.h"

#include <string.h>

#include "sim/base/keyfile.h"

const char *const cost_names[COST_KINDS] = {
	[COST_IBPB] = "ibpb",
	[COST_WARMUP] = "warmup",
	[COST_SPEC_CTRL_WRITE] = "spec_ctrl_write",
};

/* "NUMBER UNIT" or "NUMBER to NUMBER UNIT" */
static bool read_quantity(const char *value, const char *const *units, struct range *range,
			  guint *unit, GError **error)
{
	g_autoptr(GRegex) form = g_regex_new(
		"^(\\d{1,12}(?:\\.\\d+)?)(?: to (\\d{1,12}(?:\\.\\d+)?))? ?([^\\d.,\\s]*)$",
		G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(form, value, 0, &match))
		return fail(
			error,
			"expected a number that is not negative, such as 1.5, or 'LOW to HIGH', "
			"and a unit; not '%.60s'",
			value);

	g_auto(GStrv) parts = g_match_info_fetch_all(match);

	range->low = g_ascii_strtod(parts[1], NULL);
	range->high = *parts[2] ? g_ascii_strtod(parts[2], NULL) : range->low;
	if (range->high < range->low)
		return fail(error, "the range '%s' runs backwards", value);
	if (!*parts[3])
		return fail(error, "'%s' lacks a unit, such as %s", value, units[0]);
	return choose("unit", parts[3], units, unit, error);
}

static bool read_cpu(struct profile *profile, const struct keyfile_entry *entry, GError **error)
{
	static const char *const keys[] = { "name", "clock", NULL };
	static const char *const units[] = { "GHz", "MHz", NULL };
	struct range clock = { 0 };
	guint key;
	guint unit = 0;

	if (!choose("key", entry->key, keys, &key, error))
		return false;
	if (key == 0) {
		profile->name = g_strdup(entry->value);
		return true;
	}
	if (!read_quantity(entry->value, units, &clock, &unit, error))
		return false;
	profile->ghz = unit ? clock.low / 1000 : clock.low;
	return (clock.low > 0 && clock.low == clock.high) ||
	       fail(error, "the clock must be one rate above 0");
}

static bool read_cost(struct cost *cost, const struct keyfile_entry *entry, GError **error)
{
	enum {
		COST,
		SOURCE
	};
	static const char *const keys[] = { "cost", "source", "includes_warmup", NULL };
	/* The micro sign and the Greek letter look alike. */
	static const char *const units[] = {
		"ns", "us", "\u00b5s", "\u03bcs", "ms", "cycles", NULL
	};
	static const double ns_per_unit[] = { 1, 1e3, 1e3, 1e3, 1e6 };
	guint key;
	guint unit = 0;

	if (!choose("key", entry->key, keys, &key, error))
		return false;
	if (key == SOURCE) {
		cost->source = g_strdup(entry->value);
		return true;
	}
	if (key != COST)
		return keyfile_boolean(entry->value, &cost->includes_warmup, error);
	if (!read_quantity(entry->value, units, &cost->each, &unit, error))
		return false;
	cost->given = true;
	cost->in_cycles = unit == G_N_ELEMENTS(ns_per_unit);
	if (!cost->in_cycles)
		cost->each = (struct range){ cost->each.low * ns_per_unit[unit],
					     cost->each.high * ns_per_unit[unit] };
	return true;
}

static bool read_entry(void *data, const struct keyfile_entry *entry, GError **error)
{
	const char *const sections[] = { cost_names[COST_IBPB], cost_names[COST_WARMUP],
					 cost_names[COST_SPEC_CTRL_WRITE], "cpu", NULL };
	struct profile *profile = data;
	guint section;

	if (!choose("section", entry->section, sections, &section, error))
		return false;
	return section < COST_KINDS ? read_cost(&profile->costs[section], entry, error)
				    : read_cpu(profile, entry, error);
}

static bool complete(struct profile *profile, GError **error)
{
	const struct cost *ibpb = &profile->costs[COST_IBPB];

	for (uint32_t kind = 0; kind < COST_KINDS; kind++) {
		struct cost *cost = &profile->costs[kind];

		if (!cost->given && !cost->source && kind != COST_IBPB)
			continue;
		if (!cost->given || !cost->source || !*cost->source)
			return fail(error, "%s: [%s] needs a cost and its source", profile->id,
				    cost_names[kind]);
		if (cost->in_cycles && profile->ghz > 0) {
			cost->each = (struct range){ cost->each.low / profile->ghz,
						     cost->each.high / profile->ghz };
			cost->in_cycles = false;
		}
		if (cost->in_cycles != ibpb->in_cycles)
			return fail(error, "%s: cycles beside times need a clock in [cpu]",
				    profile->id);
	}
	if (ibpb->includes_warmup && profile->costs[COST_WARMUP].given)
		return fail(error, "%s: [warmup] would count twice, as [ibpb] includes it",
			    profile->id);
	if (!profile->name)
		profile->name = g_strdup(profile->id);
	return true;
}

static bool read_profile(struct profile *profile, const struct builtin_file *builtins,
			 GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(GError) unknown = NULL;
	guint index;

	for (const struct builtin_file *file = builtins; file->name; file++)
		g_ptr_array_add(names, (gpointer)file->name);
	g_ptr_array_add(names, NULL);
	if (choose("CPU profile", profile->id, (const char *const *)names->pdata, &index, &unknown))
		return keyfile_parse(profile->id, builtins[index].text, read_entry, profile, error);
	if (strchr(profile->id, '/') || g_file_test(profile->id, G_FILE_TEST_EXISTS))
		return keyfile_read(profile->id, read_entry, profile, error);
	return fail(error, "%s, or a profile's path", unknown->message);
}

struct profile *profile_load(const char *id, const struct builtin_file *builtins, GError **error)
{
	struct profile *profile = g_new0(struct profile, 1);

	profile->id = g_strdup(id);
	if (read_profile(profile, builtins, error) && complete(profile, error))
		return profile;
	profile_free(profile);
	return NULL;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	for (uint32_t kind = 0; kind < COST_KINDS; kind++)
		g_free(profile->costs[kind].source);
	g_free(profile->id);
	g_free(profile->name);
	g_free(profile);
}

struct price profile_price(const struct profile *profile, const struct counts *counts)
{
	const struct cost *costs = profile->costs;
	const struct cost *write = &costs[COST_SPEC_CTRL_WRITE];
	const double barriers = (double)counts_total(counts);
	const double writes = (double)counts->spec_ctrl_writes;

	return (struct price){
		.total.low = barriers * costs[COST_IBPB].each.low + writes * write->each.low,
		.total.high =
			barriers * (costs[COST_IBPB].each.high + costs[COST_WARMUP].each.high) +
			writes * write->each.high,
		.in_cycles = costs[COST_IBPB].in_cycles,
		.unpriced = write->given ? 0 : counts->spec_ctrl_writes,
	};
}
