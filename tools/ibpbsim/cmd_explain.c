/* ibpbsim explain */
#include <stdio.h>

#include "sim/explain/explain.h"
#include "sim/explain/explain_report.h"
#include "sim/trace/replay/replay_report.h"
#include "sim/setup/rows.h"
#include "sim/setup/choices.h"
#include "sim/setup/trace_setup.h"
#include "tools/ibpbsim/window_options.h"

struct options {
	struct common_options common;
	struct trace_setup trace;
	char *trace_path;
	struct window_options window;
};

static const char *const default_rows[] = { "prctl", NULL };

/* The rows of a sequence: each policy under each --boot. */
struct lineup {
	struct explanation *explanation;
	enum board board;
	const struct kernel_version *version;
	struct kernel kernels[MAX_ROWS];
	struct engine_setup setup;
	GPtrArray *remarks;
};

static bool add_row(struct lineup *lineup, const char *name, GError **error)
{
	if (lineup->setup.rows == MAX_ROWS)
		return fail(error,
			    "at most %d policies can be compared at once, counting each once "
			    "for every --boot",
			    MAX_ROWS);
	lineup->explanation->names[lineup->setup.rows++] = name;
	return true;
}

static bool add_kernel(struct lineup *lineup, const struct ibpb_policy *policy, const char *options,
		       GError **error)
{
	struct explanation *explanation = lineup->explanation;
	const struct board_kind *board = &boards[lineup->board];
	const char *boot = explanation_keep(explanation, g_strstrip(g_strdup(options)));
	const struct boot_choice choice = { policy, lineup->version, &board->hardware,
					    board->cmdline, boot };
	g_autofree char *cmdline = boot_choice_cmdline(&choice);
	const uint32_t row = lineup->setup.rows;

	if (!add_row(lineup, policy->name, error))
		return false;
	lineup->kernels[row] = boot_choice_kernel(&choice);
	board_admit(&lineup->kernels[row], cmdline);
	lineup->setup.kernels[row] = &lineup->kernels[row];
	if (*boot) {
		explanation->boots[row] = boot;
		explanation->names[row] = explanation_keep(
			explanation, g_strdup_printf("%s [%s]", policy->name, boot));
		boot_choice_remarks(&choice, lineup->remarks);
	}
	return true;
}

static bool add_policy(struct lineup *lineup, const char *name, const char *const *boots,
		       GError **error)
{
	static const char *const floor[] = { "floor", NULL };

	if (g_ascii_strcasecmp(name, floor[0]) == 0)
		return add_row(lineup, floor[0], error);

	const struct ibpb_policy *policy = choose_policy(name, floor, error);
	bool ok = policy != NULL;

	for (; ok && *boots; boots++)
		ok = add_kernel(lineup, policy, *boots, error);
	return ok;
}

static bool run_sequence(struct explanation *explanation, const struct common_options *common,
			 const struct sequence *sequence, GString *remarks, GError **error)
{
	static const char *const no_options[] = { "", NULL };
	const char *const *boots = common->boots ? (const char *const *)common->boots : no_options;
	g_autoptr(GPtrArray) boot_remarks = g_ptr_array_new_with_free_func(g_free);
	struct lineup lineup = { .explanation = explanation,
				 .board = sequence->board,
				 .version = &linux_6_1,
				 .setup.seccomp_opts_in = common->seccomp_opts_in,
				 .remarks = boot_remarks };

	if (!choose_kernel(common, &lineup.version, error) ||
	    !choose_threat(common, &lineup.setup.threat, error))
		return false;
	for (const char *const *name = common->policies ? (const char *const *)common->policies
							: default_rows;
	     *name; name++)
		if (!add_policy(&lineup, *name, boots, error))
			return false;
	for (guint i = 0; i < boot_remarks->len; i++)
		g_string_append_printf(remarks, "%s\n", (const char *)boot_remarks->pdata[i]);
	explanation->rows = lineup.setup.rows;
	explanation->threat = lineup.setup.threat;
	return explain_sequence(explanation, &lineup.setup, sequence, error);
}

static bool of_sequence(struct explanation *explanation, const struct options *options,
			GString *remarks, GError **error)
{
	g_autofree char *text = g_strjoinv(",", options->common.operands);
	struct sequence sequence;

	if (window_options_given(&options->window) || trace_setup_has_options(&options->trace))
		return fail(error, "a window, a machine file and labels need --trace; in a "
				   "sequence, write 'B=protect'");
	if (!sequence_parse(text, &sequence, error)) {
		if (g_file_test(text, G_FILE_TEST_IS_REGULAR))
			g_prefix_error(error, "for a trace, pass --trace; ");
		return false;
	}

	const bool ok = run_sequence(explanation, &options->common, &sequence, remarks, error);

	sequence_clear(&sequence);
	return ok;
}

static bool of_trace(struct explanation *explanation, struct options *options, GString *remarks,
		     GError **error)
{
	struct replay_request *request = &options->trace.request;
	struct window window;

	if (!window_options_read(&options->window, &window, error) ||
	    !trace_setup_complete(&options->trace, &options->common, options->trace_path,
				  default_rows, error))
		return false;
	/* By default one row is enough: `recorded` where it is known. */
	explanation->rows = request->row_count =
		options->common.policies || options->common.boots ? request->row_count : 1;
	explanation->threat = request->threat;
	for (uint32_t row = 0; row < request->row_count; row++) {
		explanation->names[row] = request->rows[row].name;
		explanation->boots[row] = request->rows[row].boot;
	}

	struct replay *replay = explain_trace(explanation, request, &window, error);

	if (!replay)
		return false;
	replay_report_remarks(replay, remarks);
	replay_free(replay);
	return true;
}

static bool explain_and_report(struct explanation *explanation, struct options *options,
			       GString *out, GError **error)
{
	static void (*const views[])(const struct explanation *, GString *) = {
		[FORMAT_TABLE] = explain_report_table,
		[FORMAT_JSON] = explain_report_json,
		[FORMAT_CSV] = explain_report_csv,
	};
	g_autoptr(GString) remarks = g_string_new(NULL);
	enum format format = FORMAT_TABLE;

	if (!options->trace_path == !options->common.operands)
		return fail(
			error,
			"explain takes either a sequence or --trace; see 'ibpbsim explain --help'");
	if (!cli_format(&options->common, &format, error) ||
	    !(options->trace_path ? of_trace(explanation, options, remarks, error)
				  : of_sequence(explanation, options, remarks, error)))
		return false;
	views[format](explanation, out);
	if (explanation->omitted)
		g_string_append_printf(remarks,
				       "Only the first %u steps are shown; narrow the window with "
				       "--from and --to.\n",
				       explanation->steps->len);
	if (format == FORMAT_TABLE)
		g_string_append(out, remarks->str);
	else
		fputs(remarks->str, stderr);
	return true;
}

static enum status run(const struct command *command, char ***argv, GString *out, GError **error)
{
	struct options options = { 0 };
	const GOptionEntry entries[] = {
		OPTION_TEXT("trace", &options.trace_path, "TRACE",
			    "Explain a window of this trace instead of a sequence"),
		G_OPTION_ENTRY_NULL,
	};
	const GOptionEntry *const tables[] = { entries, options.window.entries,
					       options.trace.entries, NULL };
	struct explanation explanation;

	trace_setup_init(&options.trace);
	window_options_init(&options.window);
	explanation_init(&explanation);

	const bool ok = cli_parse(command, argv, &options.common, tables, error) &&
			explain_and_report(&explanation, &options, out, error);

	explanation_clear(&explanation);
	trace_setup_clear(&options.trace);
	common_options_clear(&options.common);
	cli_free_values(options.window.entries);
	cli_free_values(entries);
	return ok ? STATUS_DONE : STATUS_BAD_INPUT;
}

const struct command command_explain = {
	.name = "explain",
	.arguments = "['SEQUENCE']",
	.summary = "Show each decision and its reason, for a sequence or a window of a trace.",
	.example =
		"ibpbsim explain --policy prctl --policy rfc-v2 'mode=sandbox, DISABLE, fork, >B'",
	.run = run,
};
