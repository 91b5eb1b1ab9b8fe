/* ibpbsim inspect */
#include "sim/trace/replay/inspect_report.h"
#include "sim/setup/trace_setup.h"

static bool inspect(struct trace_setup *trace, struct common_options *common, GString *out,
		    GError **error)
{
	static void (*const views[])(const struct replay *, GString *) = {
		[FORMAT_TABLE] = inspect_report_table,
		[FORMAT_JSON] = inspect_report_json,
		[FORMAT_CSV] = inspect_report_csv,
	};
	static const char *const rows[INSPECTED_ROWS + 1] = { [INSPECTED_ON] = "on",
							      [INSPECTED_PRCTL] = "prctl",
							      [INSPECTED_SECCOMP] = "seccomp",
							      [INSPECTED_RFC] = "rfc-v2" };
	enum format format = FORMAT_TABLE;

	if (!common->operands || common->operands[1])
		return fail(error, "inspect takes one trace, or - for standard input; see 'ibpbsim "
				   "inspect --help'");
	common->policies = g_strdupv((char **)rows);
	if (!cli_format(common, &format, error) ||
	    !trace_setup_complete(trace, common, common->operands[0], rows, error))
		return false;
	trace->request.splits[SPLIT_PROCESS] = true;

	struct replay *replay = replay_run(&trace->request, error);

	if (!replay)
		return false;
	views[format](replay, out);
	replay_free(replay);
	return true;
}

static enum status run(const struct command *command, char ***argv, GString *out, GError **error)
{
	struct common_options common = { 0 };
	struct trace_setup trace;

	trace_setup_init(&trace);

	/* --machine, without the labels. */
	const GOptionEntry entries[] = { trace.entries[0], G_OPTION_ENTRY_NULL };
	const GOptionEntry *const tables[] = { entries, NULL };
	const bool ok = cli_parse(command, argv, &common, tables, error) &&
			inspect(&trace, &common, out, error);

	common_options_clear(&common);
	trace_setup_clear(&trace);
	return ok ? STATUS_DONE : STATUS_BAD_INPUT;
}

const struct command command_inspect = {
	.name = "inspect",
	.arguments = "TRACE|-",
	.summary = "Say what a trace holds, what it can answer, and what to record for more.",
	.example = "ibpbsim inspect perf.data",
	.lacks = MODEL_OPTIONS,
	.run = run,
};
