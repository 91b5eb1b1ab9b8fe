#include "sim/sched/validate/measure.h"

#include <string.h>

static bool of_task(const struct run *run, const char *text, double *value, GError **error)
{
	static const char *const names[] = { "loops", "megaloops", "ibpb", NULL };
	g_auto(GStrv) words = g_strsplit(text, ".", 2);
	guint name;

	if (!choose("quantity of a task", words[1], names, &name, error))
		return false;
	for (guint i = 0; i < run->scenario->parts->len; i++) {
		const struct part_result *result = &run_row(run, 0)->result.parts[i];
		const double values[] = { (double)result->operations,
					  (double)result->operations / 1e6,
					  (double)result->barriers };

		*value = values[name];
		if (g_str_equal(scenario_part(run->scenario, i)->name.text, words[0]))
			return true;
	}
	return fail(error, "%s has no task '%s'", run->scenario->id, words[0]);
}

static bool quantity(const struct run *run, const char *text, double *value, GError **error)
{
	const struct run_row *row = run_row(run, 0);
	const struct simulation_result *result = &row->result;
	const double ns = (double)result->elapsed / PS_PER_NS;
	const struct {
		const char *name;
		double value;
	} all[] = {
		{ "s", ns / 1e9 },
		{ "us", ns / 1e3 },
		{ "cycles", ns * row->request.ghz },
		{ "switches", (double)result->switches },
		{ "entries", (double)result->kernel_entries },
		{ "exits", (double)result->vm_exits },
		{ "ibpb", (double)counts_total(&result->counts) },
		{ "writes", (double)result->counts.spec_ctrl_writes },
		{ "lost_ns", (double)simulation_lost(result) / PS_PER_NS },
		{ "lost_percent", 100 * row_lost_share(row) },
	};
	const char *names[G_N_ELEMENTS(all) + 1] = { NULL };
	guint index;

	if (strchr(text, '.'))
		return of_task(run, text, value, error);
	for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
		names[i] = all[i].name;
	if (!choose("quantity", text, names, &index, error))
		return false;
	*value = all[index].value;
	return true;
}

bool measure_run(const struct run *run, const char *measure, double *value, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(*measure ? measure : " ", "/", 2);
	double divisor = 1;

	if (run->rows->len != 1)
		return fail(error, "a figure's run needs one policy, one boot and one CPU");
	if (!quantity(run, g_strstrip(parts[0]), value, error) ||
	    (parts[1] && !quantity(run, g_strstrip(parts[1]), &divisor, error)))
		return false;
	*value /= divisor;
	return true;
}
