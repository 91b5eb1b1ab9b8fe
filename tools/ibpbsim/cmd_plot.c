/* ibpbsim plot */
#include <stdio.h>

#include "sim/base/grid.h"
#include "sim/study/plot/charts.h"
#include "sim/study/plot/timeline.h"
#include "sim/setup/trace_setup.h"
#include "tools/ibpbsim/window_options.h"

struct options {
	struct common_options common;
	struct trace_setup trace;
	struct window_options window;
	char *output;
	char *run;
	char *profile;
	char *parameter;
};

static struct plot *of_trace(struct options *options, const char *path, GError **error)
{
	static const char *const default_rows[] = { "prctl", NULL };
	const struct common_options *common = &options->common;
	g_autoptr(GString) remarks = g_string_new(NULL);
	struct window window;

	if (options->run || options->profile || options->parameter ||
	    (common->policies && common->policies[1]) || (common->boots && common->boots[1])) {
		fail(error, "a timeline shows one policy on a trace, and takes no --run, --cpu or "
			    "--parameter");
		return NULL;
	}
	if (!window_options_read(&options->window, &window, error) ||
	    !trace_setup_complete(&options->trace, common, path, default_rows, error))
		return NULL;
	options->trace.request.row_count = 1;

	struct plot *figure = timeline_draw(&options->trace.request, &window, remarks, error);

	if (figure)
		fputs(remarks->str, stderr);
	return figure;
}

static struct plot *of_database(const struct options *options, enum chart chart, const char *path,
				GError **error)
{
	const struct common_options *common = &options->common;
	const struct selection selection = { options->run, options->profile, common->policies,
					     options->parameter };

	if (window_options_given(&options->window) || trace_setup_has_options(&options->trace) ||
	    common->boots || common->kernel || common->threat || common->seccomp_opts_in) {
		fail(error, "a database's results are fixed; choose among them with --run, --cpu "
			    "and --policy");
		return NULL;
	}

	struct store *store = store_open(path, STORE_READ, error);
	struct plot *figure = store ? chart_draw(chart, store, &selection, error) : NULL;

	store_close(store);
	return figure;
}

static bool plot(struct options *options, GString *out, GError **error)
{
	const char *kinds[CHARTS + 2] = { [CHARTS] = "timeline" };
	char **operands = options->common.operands;
	guint kind;

	memcpy(kinds, chart_names, sizeof(chart_names));
	if (!operands || g_strv_length(operands) != 2)
		return fail(error, "plot takes a kind of figure and a file, as in: %s",
			    command_plot.example);
	if (!choose("figure", operands[0], kinds, &kind, error) ||
	    !cli_has_output(&command_plot, options->output, error) ||
	    !plot_check_path(options->output, error))
		return false;

	struct plot *figure = kind == CHARTS ? of_trace(options, operands[1], error)
					     : of_database(options, kind, operands[1], error);
	const bool ok = figure && plot_write(figure, options->output, error);

	if (ok)
		paragraph(out, "", "%s", figure->caption);
	if (ok && !gnuplot_is_installed())
		cli_remark(
			"gnuplot is not installed, so only the script and data of %s are written.",
			options->output);
	plot_free(figure);
	return ok;
}

static enum status run(const struct command *command, char ***argv, GString *out, GError **error)
{
	struct options options = { 0 };
	const GOptionEntry entries[] = {
		OPTION_OUTPUT(&options.output, "FILE",
			      "The figure: NAME.svg, NAME.png or NAME.pdf"),
		OPTION_TEXT("run", &options.run, "RUN",
			    "Show this run's experiment (default: the latest)"),
		OPTION_TEXT("cpu", &options.profile, "PROFILE", "Show the results on this CPU"),
		OPTION_TEXT("parameter", &options.parameter, "KEY", "For sweep: which of several"),
		G_OPTION_ENTRY_NULL,
	};
	const GOptionEntry *const tables[] = { entries, options.window.entries,
					       options.trace.entries, NULL };

	trace_setup_init(&options.trace);
	window_options_init(&options.window);

	const bool ok = cli_parse(command, argv, &options.common, tables, error) &&
			plot(&options, out, error);

	common_options_clear(&options.common);
	trace_setup_clear(&options.trace);
	cli_free_values(options.window.entries);
	cli_free_values(entries);
	return ok ? STATUS_DONE : STATUS_BAD_INPUT;
}

const struct command command_plot = {
	.name = "plot",
	.arguments = "causes|tradeoff|sweep|time|pairs DB, or timeline TRACE",
	.summary = "Draw a figure through gnuplot, and leave its script and data beside it.",
	.example = "ibpbsim plot causes study.db -o causes.pdf",
	.lacks = FORMAT_OPTION,
	.run = run,
};
