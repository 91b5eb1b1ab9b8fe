/* ibpbsim validate */
#include "sim/sched/validate/measure.h"
#include "sim/sched/validate/validate_report.h"
#include "sim/setup/run_setup.h"

static bool run_and_measure(const char *arguments, const char *measure, double *value,
			    GError **error)
{
	g_autofree char *line = g_strconcat("run ", arguments, NULL);
	g_auto(GStrv) argv = NULL;
	enum format format;
	struct run *run = g_shell_parse_argv(line, NULL, &argv, error)
				  ? run_from_arguments(&argv, &format, error)
				  : NULL;
	const bool ok = run && !*error && measure_run(run, measure, value, error);

	run_free(run);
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

static enum status validate(const struct common_options *common, GString *out, GError **error)
{
	static void (*const views[])(const GPtrArray *, GString *) = {
		[FORMAT_TABLE] = validate_report_table,
		[FORMAT_JSON] = validate_report_json,
		[FORMAT_CSV] = validate_report_csv,
	};
	enum format format = FORMAT_TABLE;
	enum status status = STATUS_DONE;

	if (common->operands && common->operands[1]) {
		fail(error, "validate takes at most one file of figures");
		return STATUS_BAD_INPUT;
	}
	if (!cli_format(common, &format, error))
		return STATUS_BAD_INPUT;

	g_autoptr(GPtrArray) figures =
		figures_load(common->operands ? common->operands[0] : builtin_figures[0].name,
			     builtin_figures, error);

	if (!figures)
		return STATUS_BAD_INPUT;
	for (guint i = 0; i < figures->len; i++) {
		if (!simulate_figure(figures->pdata[i], error))
			return STATUS_BAD_INPUT;
		if (!figure_holds(figures->pdata[i]))
			status = STATUS_FINDING;
	}
	views[format](figures, out);
	return status;
}

static enum status run(const struct command *command, char ***argv, GString *out, GError **error)
{
	static const GOptionEntry *const no_tables[] = { NULL };
	struct common_options common = { 0 };
	const enum status status = cli_parse(command, argv, &common, no_tables, error)
					   ? validate(&common, out, error)
					   : STATUS_BAD_INPUT;

	common_options_clear(&common);
	return status;
}

const struct command command_validate = {
	.name = "validate",
	.arguments = "[FIGURES]",
	.summary = "Run the built-in scenarios, and print published figures beside simulated ones.",
	.example = "ibpbsim validate --format json",
	.lacks = MODEL_OPTIONS, /* each figure has its own */
	.run = run,
};
