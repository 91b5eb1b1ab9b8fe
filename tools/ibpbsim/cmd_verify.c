/* ibpbsim verify */
#include <string.h>

#include "sim/verify/verify_report.h"
#include "sim/setup/rows.h"
#include "sim/setup/choices.h"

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

/* A remark begins with its option. */
static bool has_remark_like(const GPtrArray *remarks, const char *remark)
{
	for (guint i = 0; i < remarks->len; i++)
		if (strncmp(remarks->pdata[i], remark, strcspn(remark, " ") + 1) == 0)
			return true;
	return false;
}

static gint compare_remarks(gconstpointer a, gconstpointer b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Most options do nothing on some board. Only one that does nothing on all is worth a remark. */
static void remark_on_boot(const struct boot_choice *choices, GPtrArray *remarks)
{
	for (uint32_t board = 0; board < ALL_BOARDS; board++)
		boot_choice_remarks(&choices[board], remarks);
	for (uint32_t board = 0; board < ALL_BOARDS; board++) {
		g_autoptr(GPtrArray) here = g_ptr_array_new_with_free_func(g_free);

		boot_choice_remarks(&choices[board], here);
		for (guint i = remarks->len; i-- > 0;)
			if (!has_remark_like(here, remarks->pdata[i]))
				g_ptr_array_remove_index(remarks, i);
	}
	/* The boards' several reasons for one option belong together. */
	g_ptr_array_sort(remarks, compare_remarks);
}

static void boot_row(struct verify_request *request, uint32_t row, const struct ibpb_policy *policy,
		     const struct kernel_version *version, GPtrArray *remarks)
{
	struct boot_choice choices[ALL_BOARDS];

	for (uint32_t board = 0; board < ALL_BOARDS; board++) {
		choices[board] = (struct boot_choice){ policy, version, &boards[board].hardware,
						       boards[board].cmdline,
						       row == ROW_POLICY ? request->boot : NULL };

		g_autofree char *cmdline = boot_choice_cmdline(&choices[board]);

		request->kernels[board][row] = boot_choice_kernel(&choices[board]);
		board_admit(&request->kernels[board][row], cmdline);
	}
	if (row == ROW_POLICY)
		remark_on_boot(choices, remarks);
}

static bool boot_rows(struct verify_request *request, const struct options *options,
		      GPtrArray *remarks, GError **error)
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
		boot_row(request, row, policy, version, remarks);
	}
	request->remarks = (char *const *)remarks->pdata;
	return true;
}

static bool build_request(struct verify_request *request, const struct options *options,
			  GPtrArray *remarks, GError **error)
{
	const struct common_options *common = &options->common;

	if (!common->policies || common->policies[1] || common->operands)
		return fail(error, "verify takes one --policy and no other argument; see 'ibpbsim "
				   "verify --help'");
	if (common->boots && common->boots[1])
		return fail(error,
			    "verify takes one --boot; put several options in it, with spaces "
			    "between them");
	*request = verify_defaults();
	request->searches_hosts = true;
	if (common->boots && *g_strstrip(common->boots[0]))
		request->boot = common->boots[0];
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
	       choose_threat(common, &request->threat, error) &&
	       boot_rows(request, options, remarks, error);
}

static enum status verify_and_report(const struct options *options, GString *out, GError **error)
{
	static void (*const views[])(const struct verification *, GString *) = {
		[FORMAT_TABLE] = verify_report_table,
		[FORMAT_JSON] = verify_report_json,
		[FORMAT_CSV] = verify_report_csv,
	};
	struct verify_request request = { 0 };
	g_autoptr(GPtrArray) remarks = g_ptr_array_new_null_terminated(1, g_free, TRUE);
	enum format format = FORMAT_TABLE;

	if (!cli_format(&options->common, &format, error) ||
	    !build_request(&request, options, remarks, error))
		return STATUS_BAD_INPUT;
	request.processes = MIN(request.processes, request.threads);

	struct verification *verification = verify_run(&request);
	const enum status status = verification->new_count ? STATUS_FINDING : STATUS_DONE;
	g_autofree char *verdict = verify_verdict(verification);

	views[format](verification, out);
	for (guint i = 0; format == FORMAT_CSV && i < remarks->len; i++)
		cli_remark("%s", (const char *)remarks->pdata[i]);
	if (format == FORMAT_CSV)
		cli_remark("%s", verdict);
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
