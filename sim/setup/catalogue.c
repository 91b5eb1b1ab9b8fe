#include "sim/setup/catalogue.h"

#include <string.h>

#include "models/models.h"
#include "sim/base/grid.h"
#include "sim/machine/counts_report.h"
#include "sim/sched/scenario/scenario.h"
#include "sim/setup/builtins.h"

static void add(struct table *table, const char *kind, const char *name, const char *about)
{
	table_add_text(table, kind);
	table_add_text(table, name);
	table_add_text(table, about);
}

static void add_policies(struct table *table, const char *kind)
{
	for (const struct builtin_policy *each = builtin_policies; each->policy; each++)
		add(table, kind, each->policy->name, each->policy->summary);
	add(table, kind, "recorded", "what the traced kernel ran, by its machine file");
	add(table, kind, "floor", "no policy: the fewest barriers that leave no exposure");
}

static void add_profiles(struct table *table, const char *kind)
{
	for (const struct builtin_file *file = builtin_profiles; file->name; file++) {
		struct profile *profile = profile_load(file->name, builtin_profiles,
						       (struct profile_changes){ 0 }, NULL);
		const struct cost *ibpb = &profile->costs[COST_IBPB];
		g_autofree char *price = ibpb->given ? price_text(ibpb->each, ibpb->in_cycles)
						     : g_strdup("unpriced");
		g_autofree char *about = g_strdup_printf("%s; IBPB %s", profile->name, price);

		add(table, kind, file->name, about);
		profile_free(profile);
	}
}

static void add_scenarios(struct table *table, const char *kind)
{
	for (const struct builtin_file *file = builtin_scenarios; file->name; file++) {
		struct scenario *scenario =
			scenario_load(file->name, builtin_scenarios, NULL, NULL);

		add(table, kind, file->name, scenario->about);
		scenario_free(scenario);
	}
}

/* Each file starts with a comment on what it describes. */
static void add_commented(struct table *table, const char *kind, const struct builtin_file *files)
{
	for (const struct builtin_file *file = files; file->name; file++) {
		const char *start = file->text + strspn(file->text, "# ");
		g_autofree char *about = g_strndup(start, strcspn(start, "\n"));

		add(table, kind, file->name, about);
	}
}

static void add_traces(struct table *table, const char *kind)
{
	add_commented(table, kind, builtin_machines);
}

static void add_studies(struct table *table, const char *kind)
{
	add_commented(table, kind, builtin_studies);
}

static void add_kernels(struct table *table, const char *kind)
{
	for (const struct kernel_version *version = kernel_versions; version->name; version++)
		add(table, kind, version->name, version->about);
}

static void add_options(struct table *table, const char *kind)
{
	for (size_t key = 0; key < BOOT_KEYS; key++) {
		g_autofree char *values = boot_option_values(&boot_options[key]);

		add(table, kind, boot_options[key].name, values);
	}
}

static void add_families(struct table *table, const char *kind)
{
	for (const struct microarchitecture *each = microarchitectures; each->name; each++) {
		g_autofree char *features = hardware_text(&each->hardware);
		g_autofree char *about =
			g_strconcat(features, *each->aliases ? "; also " : "", each->aliases, NULL);

		add(table, kind, each->name, about);
	}
}

void catalogue_report(const struct table *table, GString *out)
{
	for (uint32_t row = 0; row < table->rows;) {
		const char *kind = table_text(table, row, "kind");
		struct grid *grid = grid_new();

		g_string_append_printf(out, "%s%c%s\n", row ? "\n" : "", g_ascii_toupper(*kind),
				       kind + 1);
		for (; row < table->rows && g_str_equal(table_text(table, row, "kind"), kind);
		     row++) {
			grid_take_left(grid,
				       g_strconcat("  ", table_text(table, row, "name"), NULL));
			grid_left(grid, table_text(table, row, "about"));
			grid_end_line(grid);
		}
		grid_finish(grid, out);
	}
}

const char *const catalogue_lists[] = { "policies", "profiles", "scenarios", "traces", "studies",
					"kernels",  "options",	"families",  NULL };

struct table *catalogue_table(const char *const *lists, GError **error)
{
	static void (*const adders[])(struct table *,
				      const char *) = { add_policies, add_profiles, add_scenarios,
							add_traces,   add_studies,  add_kernels,
							add_options,  add_families };
	static const char *const usual[] = { "policies", "profiles", "scenarios",
					     "traces",	 "studies",  NULL };
	g_autoptr(Table) table = table_new();
	guint kind;

	table_add_column(table, "kind");
	table_add_column(table, "name");
	table_add_column(table, "about");
	for (const char *const *word = lists ? lists : usual; *word; word++) {
		if (!choose("list", *word, catalogue_lists, &kind, error))
			return NULL;
		adders[kind](table, catalogue_lists[kind]);
	}
	return g_steal_pointer(&table);
}

GStrv catalogue_names(const char *list)
{
	g_autoptr(Table) table = catalogue_table((const char *const[]){ list, NULL }, NULL);
	GStrv names = g_new0(char *, table->rows + 1);

	for (uint32_t row = 0; row < table->rows; row++)
		names[row] = g_strdup(table_text(table, row, "name"));
	return names;
}
