/* ibpbsim list */
#include <string.h>

#include "models/models.h"
#include "sim/base/grid.h"
#include "sim/base/table_report.h"
#include "sim/machine/counts_report.h"
#include "sim/sched/scenario/scenario.h"
#include "tools/ibpbsim/cli.h"

static void add(struct table *table, const char *kind, const char *name, const char *about)
{
	table_add_text(table, kind);
	table_add_text(table, name);
	table_add_text(table, about);
}

static void add_policies(struct table *table, const char *kind)
{
	for (const struct ibpb_policy *const *policy = builtin_policies; *policy; policy++)
		add(table, kind, (*policy)->name, (*policy)->summary);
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

/* Each machine file starts with a comment on its trace. */
static void add_traces(struct table *table, const char *kind)
{
	for (const struct builtin_file *file = builtin_machines; file->name; file++) {
		const char *start = file->text + strspn(file->text, "# ");
		g_autofree char *about = g_strndup(start, strcspn(start, "\n"));

		add(table, kind, file->name, about);
	}
}

static void report_table(const struct table *table, GString *out)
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

static bool list(const struct common_options *common, GString *out, GError **error)
{
	static const char *const kinds[] = { "policies", "profiles", "scenarios", "traces", NULL };
	static void (*const adders[])(struct table *, const char *) = { add_policies, add_profiles,
									add_scenarios, add_traces };
	g_autoptr(Table) table = table_new();
	enum format format = FORMAT_TABLE;
	guint kind;

	table_add_column(table, "kind");
	table_add_column(table, "name");
	table_add_column(table, "about");
	for (const char *const *word = common->operands ? (const char *const *)common->operands
							: kinds;
	     *word; word++) {
		if (!choose("list", *word, kinds, &kind, error))
			return false;
		adders[kind](table, kinds[kind]);
	}
	if (!cli_format(common, &format, error))
		return false;
	if (format == FORMAT_JSON)
		table_json_alone(table, "items", out);
	else
		(format == FORMAT_CSV ? table_csv : report_table)(table, out);
	return true;
}

static enum status run(const struct command *command, char ***argv, GString *out, GError **error)
{
	static const GOptionEntry *const no_tables[] = { NULL };
	struct common_options common = { 0 };
	const bool ok =
		cli_parse(command, argv, &common, no_tables, error) && list(&common, out, error);

	common_options_clear(&common);
	return ok ? STATUS_DONE : STATUS_BAD_INPUT;
}

const struct command command_list = {
	.name = "list",
	.arguments = "[policies|profiles|scenarios|traces]",
	.summary = "Show the policies, CPU profiles, scenarios and traces that are built in.",
	.example = "ibpbsim list profiles",
	.lacks = MODEL_OPTIONS,
	.run = run,
};
