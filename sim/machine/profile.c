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
	[COST_OWN_STIBP] = "own_stibp",
	[COST_OWN_SSBD] = "own_ssbd",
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
		[COST_OWN_STIBP] = "A task's own work under STIBP",
		[COST_OWN_SSBD] = "A task's own work under SSBD",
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

bool factor_read(const char *text, struct range *factor, GError **error)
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
	return is_factor ? factor_read(entry->bare, &cost->each, error)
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
	if (section == COST_IBPB && g_str_equal(entry->key, "in_loop")) {
		profile->says_if_in_loop = true;
		return keyfile_boolean(entry->bare, &profile->in_loop, error);
	}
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
	/* Without the warm-up of a whole task, the figure cannot be all that a program pays. */
	if (!profile->says_if_in_loop)
		profile->in_loop = profile->costs[COST_IBPB].given &&
				   !profile->costs[COST_IBPB].includes_warmup &&
				   (!profile->costs[COST_WARMUP].given || profile->branch_sites);
	if (!profile->name)
		profile->name = g_strdup(profile->id);
	return true;
}

static bool replace_ibpb_cost(struct profile *profile, const char *text, GError **error)
{
	struct cost *cost = &profile->costs[COST_IBPB];
	g_autofree char *bare = g_strstrip(g_strdup(text));

	profile->says_if_in_loop = true;
	profile->in_loop = false;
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
		(!changes.ibpb_cost || replace_ibpb_cost(profile, changes.ibpb_cost, error));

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

/* Actions, or for a factor the ns of work; for the siblings' factors only whether there is any. */
static uint64_t amount_of(enum cost_kind kind, const struct kernel *kernel,
			  const struct counts *counts)
{
	const bool has_siblings = kernel && kernel->config.smt_active;
	const uint64_t amounts[COST_KINDS] = {
		[COST_IBPB] = counts_total(counts),
		[COST_WARMUP] = counts_total(counts),
		[COST_SPEC_CTRL_WRITE] = counts->spec_ctrl_writes,
		[COST_IPI] = counts->extras[EXTRA_IPI],
		[COST_RSB_FILL] = counts->extras[EXTRA_RSB_FILL],
		[COST_RSB_CALL] = counts->extras[EXTRA_RSB_CALL],
		[COST_SIBLING_IBRS] =
			has_siblings && kernel->config.kernel_mode == IBPB_KERNEL_IBRS,
		[COST_SIBLING_STIBP] = has_siblings && counts->stibp_ns,
		[COST_OWN_STIBP] = counts->stibp_ns,
		[COST_OWN_SSBD] = counts->ssbd_ns,
	};

	return amounts[kind];
}

/*
 * The least of the traced time that a task's own slowdowns may be, if it holds them already. That
 * is so if the two came together, since each adds a share of the same work. Both are 1 without a
 * figure.
 */
static double least_slowdown_ns(const struct counts *counts, double stibp, double ssbd)
{
	const uint64_t both_ns = MIN(counts->stibp_ns, counts->ssbd_ns);

	return (double)both_ns * (1 - 1 / (stibp + ssbd - 1)) +
	       (double)(counts->stibp_ns - both_ns) * (1 - 1 / stibp) +
	       (double)(counts->ssbd_ns - both_ns) * (1 - 1 / ssbd);
}

struct price profile_price(const struct profile *profile, const struct kernel *kernel,
			   const struct counts *counts)
{
	struct price price = {
		.in_cycles = profile->in_cycles,
		.shortfall = { profile->in_loop && counts_total(counts),
			       kernel ? kernel->side_costs << COST_KINDS : 0 },
	};
	double least[COST_KINDS] = { [COST_OWN_STIBP] = 1, [COST_OWN_SSBD] = 1 };

	for (uint32_t kind = 0; kind < COST_KINDS; kind++) {
		const struct cost *cost = &profile->costs[kind];
		const uint64_t amount = amount_of(kind, kernel, counts);
		const bool is_replayed = REPLAYED_COSTS >> kind & 1;
		const bool is_factor = kind >= TIMED_COSTS;

		if (!amount || (kind == COST_WARMUP && profile->costs[COST_IBPB].includes_warmup))
			continue;
		if (!is_replayed || !cost->given || (is_factor && profile->in_cycles)) {
			price.shortfall.left_out |= 1U << kind;
			price.unpriced +=
				is_replayed && !is_factor && kind != COST_WARMUP ? amount : 0;
		} else if (is_factor) {
			/* The traced time may hold the slowdown already, or none of it. */
			least[kind] = cost->each.low;
			price.total.high += (double)amount * (cost->each.high - 1);
		} else {
			price.total.low +=
				kind == COST_WARMUP ? 0 : (double)amount * cost->each.low;
			price.total.high += (double)amount * cost->each.high;
		}
	}
	price.total.low += least_slowdown_ns(counts, least[COST_OWN_STIBP], least[COST_OWN_SSBD]);
	return price;
}

GPtrArray *profiles_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
}
