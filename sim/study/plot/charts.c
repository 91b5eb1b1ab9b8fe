/* Selects a chart's results, and hands them to the function that draws it. */
#include "sim/study/plot/charts.h"

#include "sim/base/json.h"
#include "sim/study/plot/drawing.h"

const char *const figure_names[] = { "compare", "causes", "tradeoff", "sweep",
				     "time",	"pairs",  "timeline", NULL };
const char *const grouping_names[] = { "workload", "cpu", NULL };

/* The last is compare by CPU. */
static const struct kind {
	struct plot *(*draw)(const struct drawing *drawing, GError **error);
	const char *view;
	const char *lack;
} kinds[CHARTS + 1] = {
	[CHART_COMPARE] = { draw_compare, "compare", "no result" },
	[CHART_CAUSES] = { draw_causes, "causes", "no result" },
	[CHART_TRADEOFF] = { draw_tradeoff, "tradeoff",
			     "no exposure that is known and defined; replay or run it with a role "
			     "for some task, or --threat all" },
	[CHART_SWEEP] = { draw_sweep, "sweep", "no such swept parameter; see sweep's --vary" },
	[CHART_TIME] = { draw_rates, "time", "no count that is known over time" },
	[CHART_PAIRS] = { draw_pairs, "pairs",
			  "no barrier between processes; pairs are counted in a replay" },
	[CHARTS] = { draw_cpus, "cpus", "no cost of a barrier; sweep it with --cpu" },
};

static bool has_several(const char *const *words)
{
	return words && words[0] && words[1];
}

static char *json_list(const char *const *words)
{
	GString *list = g_string_new(NULL);

	json_strings(&(struct json){ .out = list }, NULL, (char *const *)words);
	return g_strstrip(g_string_free(list, FALSE));
}

static struct table *select_anchor(struct store *store, const struct selection *selection,
				   GError **error)
{
	g_autofree char *runs = json_list(selection->runs);
	g_autofree char *profiles = json_list(selection->profiles);
	g_autofree char *policies = json_list(selection->policies);
	g_autoptr(Table) anchor =
		store_query(store, builtin_find(builtin_sql, "charts")->text,
			    BIND({ ":runs", runs }, { ":profiles", profiles },
				 { ":policies", policies }, { ":parameter", selection->parameter }),
			    error);

	if (!anchor || anchor->rows)
		return g_steal_pointer(&anchor);
	fail(error, "%s holds no %sresult", store_path(store),
	     selection->runs || selection->profiles ? "such " : "");
	return NULL;
}

static bool check_options(enum chart chart, const struct selection *selection, GError **error)
{
	if (selection->parameter && chart != CHART_SWEEP)
		return fail(error, "--parameter is for the figure sweep");
	if (has_several(selection->policies) && chart == CHART_PAIRS)
		return fail(error, "the figure pairs shows one policy");
	if (has_several(selection->profiles) && chart == CHART_COMPARE && !selection->by_cpu)
		return fail(error,
			    "by workload, compare shows one CPU; for several, pass --by cpu");
	return chart == CHART_COMPARE ||
	       !(has_several(selection->runs) || has_several(selection->profiles)) ||
	       fail(error, "the figure %s shows one workload on one CPU; compare shows several",
		    figure_names[chart]);
}

/* Everything that was asked for must be there, or the figure would leave it out in silence. */
static bool check_found(struct store *store, const struct kind *kind,
			const struct selection *selection, GError **error)
{
	g_autoptr(Table) missed = store_query(store, "SELECT * FROM not_found", NULL, error);
	g_autoptr(Table) stored =
		missed ? store_query(store,
				     "SELECT DISTINCT policy FROM summary WHERE unit IN (SELECT "
				     "unit FROM"
				     " chosen_units) AND (:is_one IS NULL OR unit = (SELECT unit "
				     "FROM anchor))"
				     " ORDER BY rank",
				     BIND({ ":is_one",
					    kind->draw == draw_compare || kind->draw == draw_cpus
						    ? NULL
						    : "" }),
				     error)
		       : NULL;
	g_autofree const char **names = stored ? table_column_texts(stored, "policy") : NULL;
	guint index;

	if (!stored)
		return false;
	if (missed->rows)
		return fail(error, "%s holds no such result as %s", store_path(store),
			    table_text(missed, 0, "option"));
	for (const char *const *policy = selection->policies; policy && *policy; policy++)
		if (!choose("stored policy", *policy, names, &index, error))
			return false;
	return true;
}

static char *subject_of(const struct table *anchor, const struct kind *kind)
{
	const char *cpu = table_text(anchor, 0, "cpu");

	return g_strconcat(table_text(anchor, 0, kind->draw == draw_sweep ? "unswept" : "subject"),
			   *cpu && kind->draw != draw_cpus ? ", CPU " : NULL, cpu, NULL);
}

static void remark_on_choice(const struct table *anchor, const struct kind *kind,
			     const struct selection *selection)
{
	if (kind->draw == draw_compare || kind->draw == draw_cpus)
		return;
	if (table_number(anchor, 0, "workloads") > 1 && kind->draw != draw_sweep)
		remark(selection->on_remark,
		       "Of %s workloads, this shows '%s'. --run chooses another.",
		       table_text(anchor, 0, "workloads"), table_text(anchor, 0, "title"));
	if (table_number(anchor, 0, "cpus") > 1)
		remark(selection->on_remark, "Of %s CPUs, this shows %s. --cpu chooses another.",
		       table_text(anchor, 0, "cpus"), table_text(anchor, 0, "cpu"));
}

struct plot *chart_draw(enum chart chart, struct store *store, const struct selection *selection,
			GError **error)
{
	const struct kind *kind = &kinds[selection->by_cpu ? CHARTS : chart];
	g_autofree char *sql = g_strconcat("SELECT * FROM chart_", kind->view, NULL);
	g_autoptr(Table) anchor = check_options(chart, selection, error)
					  ? select_anchor(store, selection, error)
					  : NULL;
	g_autoptr(Table) data = anchor && check_found(store, kind, selection, error)
					? store_query(store, sql, NULL, error)
					: NULL;

	if (!data)
		return NULL;

	g_autofree char *subject = kind->draw == draw_cpus && data->rows
					   ? g_strdup(table_text(data, 0, "subjects"))
					   : subject_of(anchor, kind);

	if (!data->rows) {
		g_set_error(error, IBPBSIM_ERROR, IBPBSIM_ERROR_NO_DATA, "%s has %s", subject,
			    kind->lack);
		return NULL;
	}
	remark_on_choice(anchor, kind, selection);
	return kind->draw(&(struct drawing){ data, subject }, error);
}
