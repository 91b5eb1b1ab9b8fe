/* The commands plot and report. */
#include "sim/base/draft.h"
#include "sim/setup/commands.h"
#include "sim/study/plot/charts.h"
#include "sim/study/plot/figure_files.h"
#include "sim/study/plot/page.h"
#include "sim/study/plot/timeline.h"

static struct plot *of_trace(const struct request *request, const char *path, GString *remarks,
			     GError **error)
{
	struct window window;

	if (request->runs || request->profiles || request->parameter || request->splits ||
	    request->baseline || word_count(request->policies) > 1 ||
	    word_count(request->boots) > 1) {
		fail(error, "a timeline shows one policy on a trace, and takes no --run, --cpu, "
			    "--by, --baseline or --parameter");
		return NULL;
	}

	struct traced *traced = choose_window(request, &window, error)
					? traced_open(request, path, WORDS("prctl"), error)
					: NULL;

	if (!traced)
		return NULL;
	traced->request.row_count = 1;

	struct plot *figure =
		timeline_draw(&traced->request, &window, request->from != NULL, remarks, error);

	traced_free(traced);
	return figure;
}

/* Several CPUs, or all, can only be shown by CPU. */
static bool choose_grouping(const struct request *request, enum chart chart, bool *by_cpu,
			    GError **error)
{
	const char *cpu = last_word(request->profiles);
	const bool is_all = cpu && g_ascii_strcasecmp(cpu, "all") == 0;
	guint grouping = is_all || word_count(request->profiles) > 1;

	if (chart != CHART_COMPARE)
		return !(request->splits || request->baseline || is_all) ||
		       fail(error, "--by, --baseline and --cpu all are for the figure compare");
	if (word_count(request->splits) > 1)
		return fail(error, "plot takes --by only once");
	if (request->splits &&
	    !choose("grouping", *request->splits, grouping_names, &grouping, error))
		return false;
	*by_cpu = grouping == 1;
	return true;
}

static struct plot *of_database(const struct request *request, enum chart chart, const char *path,
				GError **error)
{
	struct selection selection = { request->runs, request->profiles, request->policies,
				       request->parameter, .on_remark = request->on_remark };

	if (request_has_window(request) || request_describes_trace(request) || request->changes ||
	    request->domains || request->boots || request->kernel || request->threat ||
	    request->seccomp_opts_in) {
		fail(error, "only a timeline takes options that change a result; a database's "
			    "results are stored, so choose among them with --run, --cpu "
			    "and --policy");
		return NULL;
	}

	struct store *store = choose_grouping(request, chart, &selection.by_cpu, error)
				      ? store_open(path, STORE_READ, error)
				      : NULL;
	struct plot *figure = store && summary_prepare(store, request->baseline, error)
				      ? chart_draw(chart, store, &selection, error)
				      : NULL;

	store_close(store);
	return figure;
}

char *perform_plot(const struct request *request, GString *remarks, GError **error)
{
	const char *const *operands = request->operands;
	guint kind;

	if (word_count(operands) != 2) {
		fail(error, "plot takes a kind of figure and a file, as in: %s",
		     usages[COMMAND_PLOT].example);
		return NULL;
	}
	if (!choose("figure", operands[0], figure_names, &kind, error) ||
	    !request_has_output(COMMAND_PLOT, request, error) ||
	    !request_has_no_repeats(COMMAND_PLOT, request, error) ||
	    !figure_check_path(request->output, error))
		return NULL;

	struct plot *figure = kind == CHARTS ? of_trace(request, operands[1], remarks, error)
					     : of_database(request, kind, operands[1], error);
	g_autoptr(GPtrArray) drafts = drafts_new();
	g_autoptr(GString) image = g_string_new(NULL);
	char *caption = figure && figure_write(figure, request->output, drafts, image, error) &&
					drafts_commit(drafts, error)
				? g_strdup(figure->caption)
				: NULL;

	if (caption && !gnuplot_is_installed())
		remark(request->on_remark,
		       "gnuplot is not installed, so only the script and data of %s are written.",
		       request->output);
	plot_free(figure);
	return caption;
}

bool perform_report(const struct request *request, GError **error)
{
	if (!request_has_output(COMMAND_REPORT, request, error) ||
	    !request_has_operand(COMMAND_REPORT, request, "database", error))
		return false;

	struct store *store = store_open(request->operands[0], STORE_READ, error);
	const bool ok = store && summary_prepare(store, request->baseline, error) &&
			page_write(store, request->output, request->on_progress, error);

	if (ok)
		remark(request->on_remark, "Wrote index.html and its tables in %s%s.",
		       request->output,
		       gnuplot_is_installed() ? ""
					      : ", without figures, as gnuplot is not installed");
	store_close(store);
	return ok;
}
