#include "kernel-ref/review/review.h"

#include <string.h>

#include "sim/base/draft.h"

static const struct output_kind answers_kind = { "file of answers", "# Linux ",
						 .mark = ", patch SHA-256 " };

bool read_boot_options(const struct request *request, char **options, GError **error)
{
	enum {
		LONGEST = 512 /* leaves room for the rest of a command line */
	};
	const char *const *boots = request->boots;

	if (!boots)
		return true;
	if (boots[1] || strlen(boots[0]) > LONGEST)
		return fail(error, "give at most one --boot, of up to %d characters", LONGEST);
	*options = g_strdelimit(g_ascii_strdown(boots[0], -1), "\t\n\v\f\r", ' ');
	return true;
}

static bool brief_review(struct brief *brief, GError **error)
{
	const struct request *asked = brief->asked;

	if (!asked->operands)
		return fail(error, "review takes at least one patch; see 'ibpbsim review --help'");
	if (asked->policies &&
	    !choose("policy", asked->policies[0], mode_names, &brief->mode, error))
		return false;
	if (brief->options && strstr(brief->options, "ibpbsim."))
		return fail(error, "options that start with 'ibpbsim.' change only our models, but "
				   "review runs the tree's own code");
	if (brief->options && strstr(brief->options, "spectre_v2_user"))
		return fail(error,
			    "review tries each spectre_v2_user= mode itself, so leave that out of "
			    "--boot; --policy chooses the mode that gets the longest search");
	if (asked->each && (asked->base || asked->trace))
		return fail(error, "--base and --trace are about a whole series, so they do not go "
				   "with --each");
	if (!asked->threads)
		brief->bounds.threads = NARROW_THREADS;
	brief->bounds.reuse = true;
	brief->bounds.sets_luck_apart = true;
	return true;
}

static bool brief_conform(struct brief *brief, GError **error)
{
	const struct request *asked = brief->asked;

	brief->model = asked->policies ? choose_policy(asked->policies[0], WORDS(NULL), error)
				       : &policy_prctl;
	return brief->model && choose_kernel(asked->kernel, &brief->version, error);
}

static bool read_brief(struct brief *brief, bool against_model, GError **error)
{
	const struct request *asked = brief->asked;

	if (!lineup_check(NULL, asked->boots, error) ||
	    (asked->record && !output_check(asked->record, &answers_kind, error)))
		return false;
	if (!asked->tree || word_count(asked->policies) > 1)
		return fail(error,
			    "give --tree DIR, a Linux source tree, and at most one --policy");
	if (!read_boot_options(asked, &brief->options, error) ||
	    !choose_bounds(asked, &brief->bounds, error) ||
	    !(against_model ? brief_conform : brief_review)(brief, error))
		return false;
	if (brief->bounds.threads <= NARROW_THREADS)
		brief->bounds.smt_tasks = 1;
	return true;
}

const struct kernel_build *build_after(struct workshop *workshop, const struct kernel_build *build,
				       const GPtrArray *patches, GError **error)
{
	return build ? kernel_build_derive(workshop, build, (struct patch *const *)patches->pdata,
					   patches->len, error)
		     : NULL;
}

const struct kernel_build *build_before(struct workshop *workshop, const struct request *request,
					const struct patchset *series, GError **error)
{
	if (!workshop_open(workshop, request->tree, request->config, !request->unconfined,
			   request->on_remark, error))
		return NULL;
	return build_after(workshop, kernel_build_of_tree(workshop, error), series->prelude, error);
}

static char *subject_of(const struct patchset *series)
{
	const GPtrArray *patches = series->patches;
	const char *first =
		patches->len ? ((const struct patch *)patches->pdata[0])->subject : "none";

	return patches->len > 1 ? g_strdup_printf("%s, and %u more", first, patches->len - 1)
				: g_strdup(first);
}

static bool add_review(struct reviewed *job, const struct kernel_build *build, const char *subject,
		       GError **error)
{
	struct review *review = build ? review_new(&job->brief, build, g_strdup(subject),
						   job->brief.asked->trace != NULL, error)
				      : NULL;

	if (!review)
		return false;
	g_ptr_array_add(job->reviews, review);
	if (!job->worst || review->verdict > job->worst->verdict)
		job->worst = review;
	return true;
}

/* All are built first, so that a patch that does not apply is found before any long work. */
static bool review_each(struct reviewed *job, const struct kernel_build *build, GError **error)
{
	struct patch *const *patches = (struct patch *const *)job->series.patches->pdata;
	const guint count = job->series.patches->len;
	g_autoptr(GPtrArray) builds = g_ptr_array_new();
	bool ok = true;

	for (guint i = 0; ok && i < count; i++) {
		ok = (build = kernel_build_derive(&job->workshop, build, &patches[i], 1, error));
		g_ptr_array_add(builds, (gpointer)build);
	}
	for (guint i = 0; ok && i < count; i++) {
		remark(job->brief.asked->on_remark, "reviewing patch %u of %u", i + 1, count);
		ok = add_review(job, builds->pdata[i], patches[i]->subject, error);
	}
	return ok;
}

static bool review_whole(struct reviewed *job, const struct kernel_build *before,
			 const struct patchset *earlier, GError **error)
{
	const struct kernel_build *after =
		build_after(&job->workshop, before, job->series.patches, error);
	g_autofree char *subject = subject_of(&job->series);

	if (!after || !earlier->patches->len)
		return add_review(job, after, subject, error);

	/* A range brings its own start. A file is taken to start where the newer version does. */
	const struct kernel_build *start =
		earlier->is_range
			? build_after(&job->workshop, kernel_build_of_tree(&job->workshop, error),
				      earlier->prelude, error)
			: before;
	const struct kernel_build *build =
		build_after(&job->workshop, start, earlier->patches, error);

	if (build)
		remark(job->brief.asked->on_remark, "reviewing the earlier version first");
	job->earlier =
		build ? review_new(&job->brief, build, subject_of(earlier), false, error) : NULL;
	return job->earlier && add_review(job, after, subject, error);
}

/* The lines are the real code's, whatever the model makes of them. */
static bool record_answers(const struct reviewed *job, GError **error)
{
	g_autofree char *lines = answers_text(job->worst->comparison->subject_answers);
	g_autofree char *text =
		g_strdup_printf("# Linux %s, patch SHA-256 %s\n%s", job->worst->build->release,
				job->brief.asked->operands ? job->series.hash : "none", lines);

	return draft_write(job->brief.asked->record, &answers_kind, text, error);
}

static char *title_of(const struct reviewed *job)
{
	const struct brief *brief = &job->brief;
	const char *release = job->worst->build->release;
	g_autofree char *options =
		brief->options ? g_strdup_printf(" %s '%s'.",
						 brief->model ? "The model is also booted with"
							      : "Every command line ends with",
						 brief->options)
			       : g_strdup("");

	if (!brief->model)
		return g_strdup_printf("Linux %s before and after the patch (SHA-256 %s), by "
				       "running its own code.%s",
				       release, job->series.hash, options);
	return g_strdup_printf("The model %s of Linux %s (before) against the code of %s (after), "
			       "with patches of SHA-256 %s.%s",
			       brief->model->name, job->worst->families[BEFORE].version->name,
			       release, brief->asked->operands ? job->series.hash : "none",
			       options);
}

static bool carry_out(struct reviewed *job, struct patchset *earlier, bool against_model,
		      GError **error)
{
	const struct request *asked = job->brief.asked;

	if (!read_brief(&job->brief, against_model, error) ||
	    !patchset_read(&job->series, asked->tree, asked->operands, error) ||
	    !patchset_read(earlier, asked->tree, asked->base, error))
		return false;

	const struct kernel_build *before =
		build_before(&job->workshop, asked, &job->series, error);

	if (!before || !(asked->each ? review_each(job, before, error)
				     : review_whole(job, before, earlier, error)))
		return false;
	job->title = title_of(job);
	return !asked->record || record_answers(job, error);
}

struct reviewed *perform_review(const struct request *request, bool against_model, GError **error)
{
	struct reviewed *job = g_new0(struct reviewed, 1);
	struct patchset earlier = { 0 };

	job->brief.asked = request;
	job->reviews = g_ptr_array_new_with_free_func((GDestroyNotify)review_free);
	if (!carry_out(job, &earlier, against_model, error))
		g_clear_pointer(&job, reviewed_free);
	patchset_clear(&earlier);
	return job;
}

void reviewed_free(struct reviewed *job)
{
	if (!job)
		return;
	g_ptr_array_unref(job->reviews);
	review_free(job->earlier);
	patchset_clear(&job->series);
	workshop_close(&job->workshop);
	g_free(job->brief.options);
	g_free(job->title);
	g_free(job);
}
