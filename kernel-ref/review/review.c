#include "kernel-ref/review/review.h"

#include <string.h>

#include "kernel-ref/review/real_machine.h"
#include "sim/base/draft.h"

static void note_step(void *data, const struct engine *engine, const struct step *step,
		      const struct outcome *outcome)
{
	(void)engine;
	(void)outcome;
	((struct reviewed *)data)->taken[step->kind] = true;
}

/* A count is no better than an estimate where it does not come from the tree's code alone. */
static void note_stand_ins(const struct reviewed *job)
{
	const struct replay_request *request = job->traced->replay->request;
	const char *last = NULL;

	for (enum step_kind kind = 0; kind < STEP_KINDS; kind++) {
		const char *text = real_machine_stand_in(&request->rows[0].kernel, kind);
		const rowset all = (1U << request->row_count) - 1;

		if (!job->taken[kind] || !text || g_strcmp0(text, last) == 0)
			continue;
		last = text;
		g_array_append_vals(job->traced->replay->notes,
				    &(struct note){ .text = g_strdup(text), .barriers = all }, 1);
		for_each_row(row, all)
			job->traced->replay->verdicts[row].barriers = MAX(
				job->traced->replay->verdicts[row].barriers, ACCURACY_ESTIMATED);
	}
}

static bool replay_both(struct reviewed *job, GError **error)
{
	static const char *const names[] = { "before", "after" };
	const struct family *const families[] = { &job->before, &job->after };
	struct request plain = *job->asked;

	plain.policies = WORDS(mode_names[job->mode], mode_names[job->mode]);
	plain.boots = NULL; /* the families add them */
	if (!(job->traced = traced_open(&plain, plain.trace, NULL, error)))
		return false;
	for (uint32_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const struct booter *booter = &families[i]->booter;
		struct row *row = &g_array_index(job->traced->rows, struct row, i);

		g_free(row->name);
		row->name = g_strdup(names[i]);
		row->kernel = booter->boot(booter, &job->traced->platform.hardware, row->cmdline);
	}
	remark(plain.on_remark, "replaying the trace");
	job->traced->request.observer = note_step;
	job->traced->request.observer_data = job;
	job->traced->replay = replay_run(&job->traced->request, error);
	if (job->traced->replay)
		note_stand_ins(job);
	return job->traced->replay != NULL;
}

/* As one line, in the form that a kernel's own parser takes. */
static bool read_boot_options(struct reviewed *job, GError **error)
{
	enum {
		LONGEST = 512 /* leaves room for the rest of a command line */
	};
	const char *const *boots = job->asked->boots;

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

static bool set_up_review(struct reviewed *job, GError **error)
{
	const struct request *asked = job->asked;

	if (!asked->operands)
		return fail(error, "review takes at least one patch; see 'ibpbsim review --help'");
	if (asked->policies && !choose("policy", asked->policies[0], mode_names, &job->mode, error))
		return false;
	if (!suits_real_kernels(job->options, error))
		return false;
	/* The patched tree comes first, as it is the likelier to fail. */
	if (!family_of_tree(&job->after, asked->tree, asked->operands, error) ||
	    !family_of_tree(&job->before, asked->tree, NULL, error))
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
	return !asked->trace || replay_both(job, error);
}

static bool set_up_conform(struct reviewed *job, GError **error)
{
	static const char *const no_others[] = { NULL };
	const struct request *asked = job->asked;
	const struct ibpb_policy *policy =
		asked->policies ? choose_policy(asked->policies[0], no_others, error)
				: &policy_prctl;

	if (!policy || !family_of_tree(&job->after, asked->tree, asked->operands, error))
		return false;
	family_of_model(&job->before, policy, job->after.version);
	job->request.wide_modes = UINT32_MAX;
	job->request.walks = true;
	if (!choose_kernel(asked->kernel, &job->before.version, error))
		return false;
	job->before.options = job->options;

	g_autofree char *options = options_text("The model is also booted with", job->options);

	job->title =
		g_strdup_printf("The model %s of Linux %s (before) against the code of %s (after), "
				"with patches of SHA-256 %s.%s",
				policy->name, job->before.version->name, job->after.build->release,
				asked->operands ? job->after.build->patch_hash : "none", options);
	return true;
}

static const struct output_kind answers_kind = { "file of answers", "# Linux ",
						 .mark = ", patch SHA-256 " };

/* The lines are the real code's, whatever the model makes of them. */
static bool record_answers(const struct reviewed *job, GError **error)
{
	g_autofree char *lines = answers_text(job->comparison->subject_answers);
	g_autofree char *text = g_strdup_printf(
		"# Linux %s, patch SHA-256 %s\n%s", job->after.build->release,
		job->asked->operands ? job->after.build->patch_hash : "none", lines);

	return draft_write(job->asked->record, &answers_kind, text, error);
}

static bool compare(struct reviewed *job, bool against_model, GError **error)
{
	const struct request *asked = job->asked;
	struct verify_request *wide = &job->request.wide;

	job->request = (struct comparison_request){ &job->after.booter, &job->before.booter,
						    .progress = asked->on_remark,
						    .is_void = family_is_void };
	if (!lineup_check(NULL, asked->boots, error) ||
	    (asked->record && !output_check(asked->record, &answers_kind, error)))
		return false;
	if (!asked->tree || word_count(asked->policies) > 1)
		return fail(error,
			    "give --tree DIR, a Linux source tree, and at most one --policy");
	if (!read_boot_options(job, error) || !choose_bounds(asked, wide, error) ||
	    !(against_model ? set_up_conform(job, error) : set_up_review(job, error)))
		return false;
	if (wide->threads <= NARROW_THREADS)
		wide->smt_tasks = 1;
	job->comparison = comparison_run(&job->request);
	if (!family_stop(&job->before, error) || !family_stop(&job->after, error) ||
	    (asked->record && !record_answers(job, error)))
		return false;
	job->unchecked = kernel_build_unchecked(job->after.build);
	job->review = (struct review){ job->title,     job->comparison,
				       job->mode,      findings_of(job->comparison, job->mode),
				       job->unchecked, job->traced ? job->traced->replay : NULL };
	job->has_finding =
		against_model ? comparison_differs(job->comparison) || !job->comparison->complete
			      : job->review.findings.added->len > 0;
	return true;
}

struct reviewed *perform_review(const struct request *request, bool against_model, GError **error)
{
	struct reviewed *job = g_new0(struct reviewed, 1);

	job->asked = request;
	if (!compare(job, against_model, error))
		g_clear_pointer(&job, reviewed_free);
	return job;
}

void reviewed_free(struct reviewed *job)
{
	if (!job)
		return;
	if (job->review.title)
		findings_clear(&job->review.findings);
	traced_free(job->traced);
	comparison_free(job->comparison);
	family_clear(&job->before);
	family_clear(&job->after);
	g_strfreev(job->unchecked);
	g_free(job->title);
	g_free(job->options);
	g_free(job);
}
