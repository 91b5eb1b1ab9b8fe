/* ibpbsim verify */
#include "sim/report/verify_report.h"
#include "tools/choices.h"

enum {
	DEFAULT_MAX_STATES = 8000000,
	HIGHEST_MAX_STATES = 1000000000
};

struct options {
	struct common_options common;
	char *baseline;
	char *processes;
	char *threads;
	char *forced;
	char *smt_tasks;
	char *max_states;
	gboolean reuse;
};

static bool boot_rows(struct verify_request *request, const struct options *options, GError **error)
{
	static const char *const no_others[] = { NULL };
	const char *const names[SEARCH_ROWS] = {
		[ROW_POLICY] = options->common.policies[0],
		[ROW_BASELINE] = options->baseline ? options->baseline : policy_prctl.name,
	};
	const struct kernel_version *version = &linux_6_1;

	if (!choose_kernel(&options->common, &version, error))
		return false;
	request->kernel_version = version->name;
	for (uint32_t row = 0; row < SEARCH_ROWS; row++) {
		const struct ibpb_policy *policy = choose_policy(names[row], no_others, error);

		if (!policy)
			return false;
		for (uint32_t board = 0; board < BOARD_COUNT; board++)
			request->kernels[board][row] = kernel_boot(
				policy, version, &boards[board].hardware, boards[board].cmdline);
	}
	return true;
}

static bool build_request(struct verify_request *request, const struct options *options,
			  GError **error)
{
	const struct common_options *common = &options->common;

	if (!common->policies || common->policies[1] || common->operands)
		return fail(error, "verify takes one --policy and no other argument; see 'ibpbsim "
				   "verify --help'");
	*request = verify_defaults();
	request->seccomp_opts_in = common->seccomp_opts_in;
	request->reuse = options->reuse;
	return cli_number("processes", options->processes, 2, SEARCH_MAX_TASKS, &request->processes,
			  error) &&
	       cli_number("threads", options->threads, 2, SEARCH_MAX_TASKS, &request->threads,
			  error) &&
	       cli_number("forced", options->forced, 0, SEARCH_MAX_TASKS, &request->forced,
			  error) &&
	       cli_number("smt-tasks", options->smt_tasks, 1, SEARCH_MAX_TASKS, &request->smt_tasks,
			  error) &&
	       cli_number("max-states", options->max_states, 1, HIGHEST_MAX_STATES,
			  &request->max_states, error) &&
	       (request->processes <= request->threads || !options->processes ||
		fail(error, "%u processes need as many threads; pass --threads too",
		     request->processes)) &&
	       choose_threat(common, &request->threat, error) && boot_rows(request, options, error);
}

static enum status verify_and_report(const struct options *options, GString *out, GError **error)
{
	static void (*const views[])(const struct verification *, GString *) = {
		[FORMAT_TABLE] = verify_report_table,
		[FORMAT_JSON] = verify_report_json,
		[FORMAT_CSV] = verify_report_csv,
	};
	struct verify_request request = { 0 };
	enum format format = FORMAT_TABLE;

	if (!cli_format(&options->common, &format, error) ||
	    !build_request(&request, options, error))
		return STATUS_BAD_INPUT;
	request.processes = MIN(request.processes, request.threads);

	struct verification *verification = verify_run(&request);
	const enum status status = verification->new_count ? STATUS_FINDING : STATUS_DONE;
	g_autofree char *verdict = verify_verdict(verification);

	views[format](verification, out);
	if (format == FORMAT_CSV)
		cli_remark(verdict);
	verification_free(verification);
	return status;
}

static enum status run(const struct command *command, char ***argv, GString *out, GError **error)
{
	struct options options = { 0 };
	const GOptionEntry entries[] = {
		OPTION_TEXT("baseline", &options.baseline, "POLICY",
			    "Whose violations are not charged to the policy (default: prctl)"),
		OPTION_SWITCH("reuse", &options.reuse,
			      "A new mm may get the address of a freed one"),
		OPTION_TEXT("processes", &options.processes, "N",
			    "Processes on one CPU (default: 3)"),
		OPTION_TEXT("threads", &options.threads, "N", "Threads on one CPU (default: 4)"),
		OPTION_TEXT("forced", &options.forced, "N",
			    "How many of those may be force-disabled or filtered (default: 0)"),
		OPTION_TEXT("smt-tasks", &options.smt_tasks, "N",
			    "Tasks on two SMT siblings (default: 2)"),
		OPTION_TEXT("max-states", &options.max_states, "N",
			    "Where a search gives up (default: 8000000)"),
		G_OPTION_ENTRY_NULL,
	};
	const GOptionEntry *const tables[] = { entries, NULL };
	const enum status status = cli_parse(command, argv, &options.common, tables, error)
					   ? verify_and_report(&options, out, error)
					   : STATUS_BAD_INPUT;

	common_options_clear(&options.common);
	cli_free_values(entries);
	return status;
}

const struct command command_verify = {
	.name = "verify",
	.arguments = "",
	.summary = "Check a policy: the four attacker/victim cases, then every sequence.",
	.example = "ibpbsim verify --policy rfc-v2",
	.run = run,
};
