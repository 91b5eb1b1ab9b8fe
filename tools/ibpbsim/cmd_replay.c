/* ibpbsim replay */
#include <stdio.h>

#include "sim/base/draft.h"
#include "sim/trace/replay/decisions.h"
#include "sim/trace/replay/replay_report.h"
#include "sim/setup/choices.h"
#include "sim/setup/keep.h"
#include "tools/ibpbsim/progress.h"
#include "sim/setup/trace_setup.h"

struct options {
	struct common_options common;
	struct trace_setup trace;
	GStrv profiles;
	GStrv splits;
	char *decisions;
	char *ibpb_cost;
	char *db;
	GStrv command;
	enum format format;
	bool shown[SPLIT_COUNT]; /* a database gets every breakdown */
};

static bool add_profile(struct options *options, const char *id, GError **error)
{
	struct profile *profile =
		profile_load(id, builtin_profiles,
			     (struct profile_changes){ .ibpb_cost = options->ibpb_cost }, error);

	if (profile)
		g_ptr_array_add(options->trace.request.profiles, profile);
	return profile != NULL;
}

static bool add_extras(struct options *options, GError **error)
{
	struct replay_request *request = &options->trace.request;
	g_auto(GStrv) ids = choose_profiles(options->profiles);
	guint split;

	for (char **id = ids; id && *id; id++)
		if (!add_profile(options, *id, error))
			return false;
	if (!ids && options->ibpb_cost && !add_profile(options, NULL, error))
		return false;
	request->with_series = options->db != NULL;
	for (split = 0; split < SPLIT_COUNT; split++)
		request->splits[split] = options->db != NULL;
	for (char **name = options->splits; name && *name; name++) {
		if (!choose("breakdown", *name, split_names, &split, error))
			return false;
		request->splits[split] = options->shown[split] = true;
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
	    is_same_file(options->decisions, request->machine->path) ||
	    is_same_file(options->decisions, options->db))
		return fail(error, "--decisions would overwrite the input %s", options->decisions);
	*decisions = decisions_open(options->decisions, request->rows, error);
	request->observer = decisions_observe;
	request->observer_data = *decisions;
	return *decisions != NULL;
}

static void report(struct replay *replay, const struct options *options, GString *out)
{
	const enum format format = options->format;
	g_autoptr(GString) remarks = g_string_new(NULL);

	for (uint32_t split = 0; split < SPLIT_COUNT; split++)
		if (!options->shown[split])
			g_clear_pointer(&replay->breakdowns[split], breakdown_free);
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
	options->trace.hashed = options->db != NULL;
	if (!cli_format(common, &options->format, error) ||
	    (options->db && !store_check(options->db, STORE_WRITE, error)) ||
	    !trace_setup_complete(&options->trace, common, common->operands[0], default_rows,
				  error) ||
	    !add_extras(options, error) || !open_decisions(options, &decisions, error))
		return false;

	struct replay *replay = replay_run(&options->trace.request, error);
	progress_erase();

	const bool ok = replay && (!decisions || decisions_commit(decisions, error));

	const struct keeping keeping = { options->db, options->command,	 common, common->policies,
					 NULL,	      options->ibpb_cost };
	const bool kept = ok && (!options->db || keep_replay(&keeping, replay, error));

	if (ok)
		report(replay, options, out);
	replay_free(replay);
	decisions_free(decisions);
	return kept;
}

static enum status run(const struct command *command, char ***argv, GString *out, GError **error)
{
	g_auto(GStrv) given = g_strdupv(*argv);
	struct options options = { .command = given };
	const GOptionEntry entries[] = {
		OPTION_LIST("cpu", &options.profiles, "PROFILE",
			    "Price the barriers on this CPU: a name, a path, or 'all'"),
		OPTION_IBPB_COST(&options.ibpb_cost),
		OPTION_DB(&options.db),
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
