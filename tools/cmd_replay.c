/* ibpbsim replay */
#include <stdio.h>

#include "sim/base/draft.h"
#include "sim/report/decisions.h"
#include "sim/report/replay_report.h"
#include "tools/progress.h"
#include "tools/trace_setup.h"

struct options {
	struct common_options common;
	struct trace_setup trace;
	GStrv profiles;
	GStrv splits;
	char *decisions;
	enum format format;
};

static bool add_extras(struct options *options, GError **error)
{
	struct replay_request *request = &options->trace.request;
	guint split;

	for (char **id = options->profiles; id && *id; id++) {
		struct profile *profile = profile_load(*id, builtin_profiles, 0, error);

		if (!profile)
			return false;
		g_ptr_array_add(request->profiles, profile);
	}
	for (char **name = options->splits; name && *name; name++) {
		if (!choose("breakdown", *name, split_names, &split, error))
			return false;
		request->splits[split] = true;
	}
	if (options->format == FORMAT_CSV && options->splits && options->splits[1])
		return fail(error, "CSV holds one table: give --by once, or use --format json");
	return true;
}

static bool open_decisions(struct options *options, struct decisions **decisions, GError **error)
{
	struct replay_request *request = &options->trace.request;

	if (!options->decisions)
		return true;
	if (g_str_equal(options->decisions, "-"))
		return fail(error,
			    "--decisions needs a file, as the report goes to standard output");
	if (is_same_file(options->decisions, request->trace_path) ||
	    is_same_file(options->decisions, request->machine->path))
		return fail(error, "--decisions would overwrite the input %s", options->decisions);
	*decisions = decisions_open(options->decisions, request->rows, error);
	request->observer = decisions_observe;
	request->observer_data = *decisions;
	return *decisions != NULL;
}

static void report(const struct replay *replay, enum format format, GString *out)
{
	g_autoptr(GString) remarks = g_string_new(NULL);

	if (format == FORMAT_TABLE) {
		replay_report_table(replay, out);
	} else if (format == FORMAT_JSON) {
		replay_report_json(replay, out);
	} else {
		replay_report_csv(replay, out);
		replay_report_remarks(replay, remarks);
		fputs(remarks->str, stderr);
	}
}

static bool replay_and_report(struct options *options, GString *out, GError **error)
{
	static const char *const default_rows[] = { "off",    "prctl", "seccomp", "on",
						    "rfc-v2", "floor", NULL };
	const struct common_options *common = &options->common;
	struct decisions *decisions = NULL;

	if (!common->operands || common->operands[1])
		return fail(error, "replay takes one trace, or - for standard input; see 'ibpbsim "
				   "replay --help'");
	if (!cli_format(common, &options->format, error) ||
	    !trace_setup_complete(&options->trace, common, common->operands[0], default_rows,
				  error) ||
	    !add_extras(options, error) || !open_decisions(options, &decisions, error))
		return false;

	struct replay *replay = replay_run(&options->trace.request, error);
	progress_erase();

	const bool ok = replay && (!decisions || decisions_commit(decisions, error));

	if (ok)
		report(replay, options->format, out);
	replay_free(replay);
	decisions_free(decisions);
	return ok;
}

static enum status run(const struct command *command, char ***argv, GString *out, GError **error)
{
	struct options options = { 0 };
	const GOptionEntry entries[] = {
		OPTION_LIST("cpu", &options.profiles, "PROFILE",
			    "Price the barriers on this CPU: a name or a path"),
		OPTION_LIST("by", &options.splits, "KEY",
			    "Break the counts down by cpu, process or pair"),
		OPTION_TEXT("decisions", &options.decisions, "FILE",
			    "Write a CSV line for each IBPB"),
		G_OPTION_ENTRY_NULL,
	};
	const GOptionEntry *const tables[] = { options.trace.entries, entries, NULL };

	trace_setup_init(&options.trace);

	const bool ok = cli_parse(command, argv, &options.common, tables, error) &&
			replay_and_report(&options, out, error);

	common_options_clear(&options.common);
	trace_setup_clear(&options.trace);
	cli_free_values(entries);
	return ok ? STATUS_DONE : STATUS_BAD_INPUT;
}

const struct command command_replay = {
	.name = "replay",
	.arguments = "TRACE|-",
	.summary = "Count each policy's barriers, cost and exposure on a scheduler trace.",
	.example = "ibpbsim replay trace.txt --sandbox 'web*' --protect pipewire --cpu ryzen-3600",
	.run = run,
};
