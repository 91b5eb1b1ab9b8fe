#include "sim/machine/profile.h"

#include "sim/base/keyfile.h"

const char *const cost_names[COST_KINDS] = {
	[COST_IBPB] = "ibpb",
	[COST_WARMUP] = "warmup",
	[COST_SPEC_CTRL_WRITE] = "spec_ctrl_write",
	[COST_IPI] = "ipi",
	[COST_RSB_FILL] = "rsb_fill",
	[COST_RSB_CALL] = "rsb_call",
	[COST_SIBLING_IBRS] = "sibling_ibrs",
	[COST_SIBLING_STIBP] = "sibling_stibp",
};

const char *cost_title(const struct profile *profile, enum cost_kind kind)
{
	static const char *const titles[COST_KINDS] = {
		[COST_IBPB] = "IBPB, without warm-up",
		[COST_WARMUP] = "Warm-up",
		[COST_SPEC_CTRL_WRITE] = "SPEC_CTRL write",
		[COST_IPI] = "IPI",
		[COST_RSB_FILL] = "RSB fill",
		[COST_RSB_CALL] = "One call against PBRSB",
		[COST_SIBLING_IBRS] = "Work beside a sibling with IBRS",
		[COST_SIBLING_STIBP] = "Work beside a sibling with STIBP",
	};

	return kind == COST_IBPB && profile->costs[kind].includes_warmup ? "IBPB, with warm-up"
									 : titles[kind];
}

static bool read_cpu(struct profile *profile, const struct keyfile_entry *entry, GError **error)
{
	enum {
		NAME,
		CLOCK
	};
	static const char *const keys[] = { "name", "clock", "microarchitecture", NULL };
	guint key;

	if (!choose("key", entry->key, keys, &key, error))
		return false;
	if (key == CLOCK)
		return quantity_read_clock(entry->bare, &profile->ghz, error);
	if (key == NAME)
		profile->name = g_strdup(entry->value);
	else
		profile->microarchitecture = microarchitecture_named(entry->bare, error);
	return profile->microarchitecture != NULL;
}

static bool read_factor(const char *text, struct range *factor, GError **error)
{
	enum {
		MAX_FACTOR = 100
	};
	static const char *const units[] = { "", "times", "x", NULL };
	guint unit;

	return quantity_read(text, units, factor, &unit, error) &&
	       ((factor->low >= 1 && factor->high <= MAX_FACTOR) ||
		fail(error, "a factor is from 1 to %d: 1.25 makes work take a quarter longer",
		     MAX_FACTOR));
}

static bool read_cost(struct cost *cost, bool is_factor, const struct keyfile_entry *entry,
		      GError **error)
{
	enum {
		FIGURE,
		SOURCE
	};
	const char *const keys[] = { is_factor ? "factor" : "cost", "source", "includes_warmup",
				     NULL };
	guint key;

	if (!choose("key", entry->key, keys, &key, error))
		return false;
	if (key == SOURCE) {
		cost->source = g_strdup(entry->value);
		return true;
	}
	if (key != FIGURE)
		return keyfile_boolean(entry->bare, &cost->includes_warmup, error);
	cost->given = true;
	return is_factor ? read_factor(entry->bare, &cost->each, error)
			 : quantity_read_time(entry->bare, &cost->each, &cost->in_cycles, error);
}

static bool read_entry(void *data, const struct keyfile_entry *entry, GError **error)
{
	const char *sections[COST_KINDS + 2] = { [COST_KINDS] = "cpu" };
	struct profile *profile = data;
	guint section;

	for (uint32_t kind = 0; kind < COST_KINDS; kind++)
		sections[kind] = cost_names[kind];
	if (!choose("section", entry->section, sections, &section, error))
		return false;
	if (section == COST_WARMUP && g_str_equal(entry->key, "branch_sites"))
		return keyfile_integer(entry->key, entry->bare, UINT32_MAX, &profile->branch_sites,
				       error) &&
		       (profile->branch_sites ||
			fail(error, "a warm-up is of at least one branch site"));
	return section < COST_KINDS
		       ? read_cost(&profile->costs[section], section >= TIMED_COSTS, entry, error)
		       : read_cpu(profile, entry, error);
}

static bool complete(struct profile *profile, GError **error)
{
	bool has_cost = false;
	bool has_time = false;

	for (uint32_t kind = 0; kind < COST_KINDS; kind++) {
		struct cost *cost = &profile->costs[kind];

		if (!cost->given && !cost->source &&
		    !(kind == COST_WARMUP && profile->branch_sites))
			continue;
		if (!cost->given || !cost->source || !*cost->source)
			return fail(error, "%s: [%s] needs a %s and its source", profile->id,
				    cost_names[kind], kind < TIMED_COSTS ? "cost" : "factor");
		if (cost->in_cycles && profile->ghz > 0) {
			cost->each = (struct range){ cost->each.low / profile->ghz,
						     cost->each.high / profile->ghz };
			cost->in_cycles = false;
		}
		has_cost = true;
		has_time |= kind < TIMED_COSTS && !cost->in_cycles;
		profile->in_cycles |= cost->in_cycles;
	}
	if (!has_cost)
		return fail(error, "%s: it has no cost; [ibpb] needs a cost and its source",
			    profile->id);
	if (has_time && profile->in_cycles)
		return fail(error, "%s: cycles beside times need a clock in [cpu]", profile->id);
	if (profile->costs[COST_IBPB].includes_warmup && profile->costs[COST_WARMUP].given)
		return fail(error, "%s: [warmup] would count twice, as [ibpb] includes it",
			    profile->id);
	if (!profile->name)
		profile->name = g_strdup(profile->id);
	return true;
}

static bool replace_cost(struct cost *cost, const char *text, GError **error)
{
	g_autofree char *bare = g_strstrip(g_strdup(text));

	g_free(cost->source);
	cost->source = g_strdup("Given by --ibpb-cost");
	cost->given = true;
	if (quantity_read_time(bare, &cost->each, &cost->in_cycles, error))
		return true;
	g_prefix_error(error, "--ibpb-cost: ");
	return false;
}

struct profile *profile_load(const char *id, const struct builtin_file *builtins,
			     struct profile_changes changes, GError **error)
{
	struct profile *profile = g_new0(struct profile, 1);

	profile->id = g_strdup(id ? id : "given");
	profile->is_blank = !id;
	profile->microarchitecture = generic_microarchitecture;

	const bool read =
		(!id || keyfile_load("CPU profile", id, builtins, read_entry, profile, error)) &&
		(!changes.ibpb_cost ||
		 replace_cost(&profile->costs[COST_IBPB], changes.ibpb_cost, error));

	if (changes.ghz > 0)
		profile->ghz = changes.ghz;
	if (read && complete(profile, error))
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
	const uint64_t actions[REPLAYED_COSTS] = {
		[COST_IBPB] = counts_total(counts),
		[COST_WARMUP] = counts_total(counts),
		[COST_SPEC_CTRL_WRITE] = counts->spec_ctrl_writes,
		[COST_IPI] = counts->extras[EXTRA_IPI],
	};
	struct price price = { .in_cycles = profile->in_cycles };

	for (uint32_t kind = 0; kind < REPLAYED_COSTS; kind++) {
		const struct cost *cost = &profile->costs[kind];

		price.total.high += (double)actions[kind] * cost->each.high;
		if (kind == COST_WARMUP)
			continue;
		price.total.low += (double)actions[kind] * cost->each.low;
		price.unpriced += cost->given ? 0 : actions[kind];
	}
	return price;
}

GPtrArray *profiles_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
}
