/* The command validate: runs the scenario of each published figure. */
#include "sim/sched/validate/figures.h"
#include "sim/sched/validate/measure.h"
#include "sim/setup/builtins.h"
#include "sim/setup/commands.h"

static bool run_and_measure(const char *arguments, const char *measure, double *value,
			    GError **error)
{
	g_autofree char *line = g_strconcat("run ", arguments, NULL);
	g_auto(GStrv) argv = NULL;
	struct request request = { 0 };
	struct run *run = g_shell_parse_argv(line, NULL, &argv, error) &&
					  request_read(COMMAND_RUN, (const char *const *)argv,
						       &request, error)
				  ? perform_run(&request, error)
				  : NULL;
	const bool ok = run && !*error && measure_run(run, measure, value, error);

	run_free(run);
	request_clear(&request);
	return ok;
}

static bool simulate_figure(struct figure *figure, GError **error)
{
	double other = 0;

	if (figure->run &&
	    (!run_and_measure(figure->run, figure->measure, &figure->simulated, error) ||
	     (figure->against &&
	      !run_and_measure(figure->against, figure->measure, &other, error)))) {
		g_prefix_error(error, "the figure '%s': ", figure->name);
		return false;
	}
	if (figure->against)
		figure->simulated = 100 * (figure->simulated / other - 1);
	return true;
}

GPtrArray *perform_validate(const struct request *request, GError **error)
{
	if (word_count(request->operands) > 1) {
		fail(error, "validate takes at most one file of figures");
		return NULL;
	}

	g_autoptr(GPtrArray) figures =
		figures_load(request->operands ? request->operands[0] : builtin_figures[0].name,
			     builtin_figures, error);

	for (guint i = 0; figures && i < figures->len; i++)
		if (!simulate_figure(figures->pdata[i], error))
			return NULL;
	return g_steal_pointer(&figures);
}
