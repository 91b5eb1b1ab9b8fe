/* ibpbsim review, and ibpbsim conform, which is a review of a tree against its model */
#include <string.h>

#include "kernel-ref/review/real_machine.h"
#include "kernel-ref/review/review_report.h"
#include "sim/base/draft.h"
#include "sim/setup/traced_boot.h"
#include "kernel-ref/review/family.h"
#include "sim/setup/choices.h"
#include "sim/setup/trace_setup.h"

struct job {
	struct common_options common;
	struct trace_setup trace;
	char *tree;
	char *trace_path;
	char *record_path;
	char *threads;
	struct family before;
	struct family after;
	struct comparison_request request;
	struct comparison *comparison;
	struct replay *replay;
	guint mode;
	char *title;
	char *options;		/* of --boot, or NULL */
	bool taken[STEP_KINDS]; /* by the trace */
};

static void note_step(void *data, const struct engine *engine, const struct step *step,
		      const struct outcome *outcome)
{
	(void)engine;
	(void)outcome;
	((struct job *)data)->taken[step->kind] = true;
}

/* A count is no better than an estimate where it does not come from the tree's code alone. */
static void note_stand_ins(const struct job *job)
{
	const struct replay_request *request = job->replay->request;
	const char *last = NULL;

	for (enum step_kind kind = 0; kind < STEP_KINDS; kind++) {
		const char *text = real_machine_stand_in(&request->rows[0].kernel, kind);
		const rowset all = (1U << request->row_count) - 1;

		if (!job->taken[kind] || !text || g_strcmp0(text, last) == 0)
			continue;
		last = text;
		g_array_append_vals(job->replay->notes,
				    &(struct note){ .text = g_strdup(text), .barriers = all }, 1);
		for_each_row(row, all)
			job->replay->verdicts[row].barriers =
				MAX(job->replay->verdicts[row].barriers, ACCURACY_ESTIMATED);
	}
}

static bool replay_both(struct job *job, GError **error)
{
	static const char *const rows[] = { "prctl", NULL };
	static const char *const names[] = { "before", "after" };
	const struct family *const families[] = { &job->before, &job->after };
	struct common_options common = job->common;
	struct replay_request *request = &job->trace.request;

	common.policies = NULL;
	common.boots = NULL; /* the families add them */
	if (!trace_setup_complete(&job->trace, &common, job->trace_path, rows, error))
		return false;

	struct traced_boot boot = traced_boot_of(request->machine);
	g_autofree char *cmdline = g_strdup_printf("%s spectre_v2_user=%s", boot.what_if.cmdline,
						   mode_names[job->mode]);

	request->row_count = G_N_ELEMENTS(names);
	for (uint32_t row = 0; row < G_N_ELEMENTS(names); row++) {
		const struct booter *booter = &families[row]->booter;

		request->rows[row] = (struct replay_row){
			names[row], .kernel = booter->boot(booter, &boot.what_if.hardware, cmdline)
		};
	}
	traced_boot_clear(&boot);
	cli_remark("replaying the trace");
	request->observer = note_step;
	request->observer_data = job;
	job->replay = replay_run(request, error);
	if (job->replay)
		note_stand_ins(job);
	return job->replay != NULL;
}

/* As one line, in the form that a kernel's own parser takes. */
static bool read_boot_options(struct job *job, GError **error)
{
	enum {
		LONGEST = 512 /* leaves room for the rest of a command line */
	};
	char *const *boots = job->common.boots;

	if (!boots)
		return true;
	if (boots[1] || strlen(boots[0]) > LONGEST)
		return fail(error, "give at most one --boot, of up to %d characters", LONGEST);
	job->options = g_strdelimit(g_ascii_strdown(boots[0], -1), "\t\n\v\f\r", ' ');
	return true;
}

static bool suits_real_kernels(const char *options, GError **error)
{
	if (options && strstr(options, "ibpbsim."))
		return fail(error, "an ibpbsim. option changes only a model, and review runs none");
	if (options && strstr(options, "spectre_v2_user"))
		return fail(error, "review tries each spectre_v2_user= mode; see --policy");
	return true;
}

static char *options_text(const char *lead, const char *options)
{
	return options ? g_strdup_printf(" %s '%s'.", lead, options) : g_strdup("");
}

static bool set_up_review(struct job *job, GError **error)
{
	const struct common_options *common = &job->common;

	if (!common->operands)
		return fail(error, "review takes at least one patch; see 'ibpbsim review --help'");
	if (common->policies &&
	    !choose("policy", common->policies[0], mode_names, &job->mode, error))
		return false;
	if (!suits_real_kernels(job->options, error))
		return false;
	/* The patched tree comes first, as it is the likelier to fail. */
	if (!family_of_tree(&job->after, job->tree, common->operands, error) ||
	    !family_of_tree(&job->before, job->tree, NULL, error))
		return false;
	job->before.build->reads_filters = job->after.build->reads_filters;
	job->request.wide_modes = 1U << job->mode;
	job->request.seeks_removed = true;
	job->before.options = job->after.options = job->options;

	g_autofree char *options = options_text("Every command line ends with", job->options);

	job->title =
		g_strdup_printf("Linux %s before and after the patch (SHA-256 %s), by running "
				"its own code.%s",
				job->after.build->release, job->after.build->patch_hash, options);
	return !job->trace_path || replay_both(job, error);
}

static bool set_up_conform(struct job *job, GError **error)
{
	static const char *const no_others[] = { NULL };
	const struct common_options *common = &job->common;
	const struct ibpb_policy *policy =
		common->policies ? choose_policy(common->policies[0], no_others, error)
				 : &policy_prctl;

	if (!policy || !family_of_tree(&job->after, job->tree, common->operands, error))
		return false;
	family_of_model(&job->before, policy, job->after.version);
	job->request.wide_modes = UINT32_MAX;
	job->request.walks = true;
	if (!choose_kernel(common, &job->before.version, error))
		return false;
	job->before.options = job->options;

	g_autofree char *options = options_text("The model is also booted with", job->options);

	job->title =
		g_strdup_printf("The model %s of Linux %s (before) against the code of %s (after), "
				"with patches of SHA-256 %s.%s",
				policy->name, job->before.version->name, job->after.build->release,
				common->operands ? job->after.build->patch_hash : "none", options);
	return true;
}

/* The lines are the real code's, whatever the model makes of them. */
static bool record_answers(const struct job *job, GError **error)
{
	g_autofree char *lines = answers_text(job->comparison->subject_answers);
	g_autofree char *text = g_strdup_printf(
		"# Linux %s, patch SHA-256 %s\n%s", job->after.build->release,
		job->common.operands ? job->after.build->patch_hash : "none", lines);

	return draft_write(job->record_path, text, error);
}

static bool choose_threads(struct job *job, GError **error)
{
	struct verify_request *wide = &job->request.wide;

	if (!cli_number("threads", job->threads, 2, SEARCH_MAX_TASKS, &wide->threads, error))
		return false;
	wide->processes = MIN(wide->processes, wide->threads);
	if (wide->threads <= NARROW_THREADS)
		wide->smt_tasks = 1;
	return true;
}

static void tell(const char *text)
{
	cli_remark("%s", text);
}

static enum status compare(struct job *job, bool against_model, GString *out, GError **error)
{
	static void (*const views[])(const struct review *, GString *) = {
		[FORMAT_TABLE] = review_report_text,
		[FORMAT_JSON] = review_report_json,
		[FORMAT_CSV] = review_report_csv,
	};
	enum format format = FORMAT_TABLE;

	job->request = (struct comparison_request){ &job->after.booter, &job->before.booter,
						    verify_defaults(), .progress = tell,
						    .is_void = family_is_void };
	job->request.wide.seccomp_opts_in = job->common.seccomp_opts_in;
	if (!job->tree || (job->common.policies && job->common.policies[1])) {
		fail(error, "give --tree DIR, a Linux source tree, and at most one --policy");
		return STATUS_BAD_INPUT;
	}
	if (!cli_format(&job->common, &format, error) || !read_boot_options(job, error) ||
	    !choose_threads(job, error) ||
	    !choose_threat(&job->common, &job->request.wide.threat, error) ||
	    !(against_model ? set_up_conform(job, error) : set_up_review(job, error)))
		return STATUS_BAD_INPUT;
	job->comparison = comparison_run(&job->request);
	if (!family_stop(&job->before, error) || !family_stop(&job->after, error) ||
	    (job->record_path && !record_answers(job, error)))
		return STATUS_BAD_INPUT;

	g_auto(GStrv) unchecked = kernel_build_unchecked(job->after.build);
	struct review review = { job->title, job->comparison,
				 job->mode,  findings_of(job->comparison, job->mode),
				 unchecked,  job->replay };
	const bool finding =
		against_model ? comparison_differs(job->comparison) || !job->comparison->complete
			      : review.findings.added->len > 0;

	views[format](&review, out);
	findings_clear(&review.findings);
	return finding ? STATUS_FINDING : STATUS_DONE;
}

static enum status run(const struct command *command, char ***argv, GString *out, GError **error)
{
	const bool against_model = command == &command_conform;
	struct job job = { 0 };
	const GOptionEntry entries[] = {
		OPTION_TEXT("tree", &job.tree, "DIR", "A Linux source tree; it is only read"),
		OPTION_TEXT("threads", &job.threads, "N", "Threads on one CPU (default: 4)"),
		against_model ? (GOptionEntry)OPTION_TEXT("record", &job.record_path, "FILE",
							  "Write the real code's answers")
			      : (GOptionEntry)OPTION_TEXT("trace", &job.trace_path, "TRACE",
							  "Also count the change on this trace"),
		G_OPTION_ENTRY_NULL,
	};
	const GOptionEntry mode_entries[] = {
		OPTION_LIST("policy", &job.common.policies, "MODE",
			    "The mode to search in full: prctl (default), seccomp, on or off"),
		G_OPTION_ENTRY_NULL,
	};
	const GOptionEntry *const tables[] = { entries, against_model ? NULL : mode_entries,
					       job.trace.entries, NULL };

	trace_setup_init(&job.trace);

	const enum status status = cli_parse(command, argv, &job.common, tables, error)
					   ? compare(&job, against_model, out, error)
					   : STATUS_BAD_INPUT;

	replay_free(job.replay);
	comparison_free(job.comparison);
	family_clear(&job.before);
	family_clear(&job.after);
	g_free(job.title);
	g_free(job.options);
	trace_setup_clear(&job.trace);
	common_options_clear(&job.common);
	cli_free_values(entries);
	return status;
}

const struct command command_review = {
	.name = "review",
	.arguments = "PATCH...",
	.summary =
		"Run a kernel tree's own code with and without a patch, and report what changes.",
	.example = "ibpbsim review --tree linux-source-6.1 series.mbox    (runs the patch's code "
		   "as you)",
	.lacks = POLICY_OPTION | KERNEL_OPTION,
	.run = run,
};

const struct command command_conform = {
	.name = "conform",
	.arguments = "[PATCH...]",
	.summary = "Hold a policy's model to a kernel tree's own code.",
	.example = "ibpbsim conform --tree linux-source-6.1 --policy rfc-v2 ibpb-mode.patch",
	.run = run,
};
