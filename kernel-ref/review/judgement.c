#include "kernel-ref/review/judgement.h"

#include "kernel-ref/review/lines/changed_lines.h"
#include "kernel-ref/review/machine/story.h"
#include "kernel-ref/review/recount.h"

const char *const verdict_names[] = { "clean", "not-checked", "violation" };

enum {
	STATES_AFTER_VIOLATION = 10000
};

/* What a judgement needs only while it runs. */
struct sitting {
	struct review *review;
	struct testbed *testbeds[SIDES]; /* the first is NULL for a model */
	GPtrArray *edits;
};

/* Filters multiply the states, so they are kept only if a patch may look at them. */
static bool reads_filters(const GPtrArray *edits)
{
	for (guint i = 0; i < edits->len; i++) {
		const struct listing *after =
			&((const struct edit *)edits->pdata[i])->versions[AFTER];

		for (uint32_t j = 0; j < after->lines->len; j++) {
			const struct line *line = line_at(after, j);
			g_autofree char *text =
				line->is_changed ? listing_text(after, line->first, line->end)
						 : NULL;

			if (text &&
			    g_regex_match_simple("seccomp \\. mode|seccomp_mode|SECCOMP_MODE", text,
						 G_REGEX_RAW, 0))
				return true;
		}
	}
	return false;
}

static void found_families(struct sitting *sitting)
{
	const struct brief *brief = sitting->review->brief;
	struct family *families = sitting->review->families;

	family_of_testbed(&families[AFTER], sitting->testbeds[AFTER]);
	if (brief->model)
		family_of_model(&families[BEFORE], brief->model,
				brief->version ? brief->version : families[AFTER].version);
	else
		family_of_testbed(&families[BEFORE], sitting->testbeds[BEFORE]);
	for (enum side side = 0; side < SIDES; side++) {
		families[side].tracks_filters =
			families[side].switchboard && reads_filters(sitting->edits);
		families[side].options = brief->model && side == AFTER ? NULL : brief->options;
	}
}

static bool is_void(const struct sitting *sitting, enum side side)
{
	return sitting->testbeds[side] &&
	       (family_is_void(&sitting->review->families[side].booter) ||
		testbed_is_void(sitting->testbeds[side], REF_TOPIC_ENGINE));
}

static bool is_thorough(const struct brief *brief)
{
	return brief->asked->detail || brief->asked->base;
}

static bool compare_tasks(struct sitting *sitting, bool counts_trace, GError **error)
{
	struct review *review = sitting->review;
	const struct brief *brief = review->brief;

	found_families(sitting);
	review->comparison_request = (struct comparison_request){
		&review->families[AFTER].booter,
		&review->families[BEFORE].booter,
		brief->bounds,
		.wide_modes = brief->model ? UINT32_MAX : 1U << brief->mode,
		.seeks_removed = !brief->model,
		.walks = brief->model != NULL,
		.progress = brief->asked->on_remark,
		.is_void = family_is_void,
	};

	/* A broken rule multiplies the states, and the verdict no longer depends on them. */
	if (!brief->model && review->matrix.violations->len)
		review->comparison_request.wide.max_states = STATES_AFTER_VIOLATION;

	const bool ok = !counts_trace || recount(review, error);

	if (ok)
		review->comparison = comparison_run(&review->comparison_request);
	if (is_void(sitting, BEFORE) || is_void(sitting, AFTER)) {
		g_clear_pointer(&review->comparison, comparison_free);
		g_clear_pointer(&review->traced, traced_free);
	}
	for (enum side side = 0; side < SIDES; side++)
		family_stop(&review->families[side]);
	return ok;
}

static void run_matrix(struct sitting *sitting)
{
	const struct brief *brief = sitting->review->brief;
	g_auto(GStrv) new_options = edits_new_options(sitting->edits);
	const struct matrix_request request = { { sitting->testbeds[BEFORE],
						  sitting->testbeds[AFTER] },
						brief->options,
						(const char *const *)new_options,
						is_thorough(brief),
						brief->asked->on_remark };

	matrix_run(&sitting->review->matrix, &request);
}

static gint widening_last(gconstpointer a, gconstpointer b)
{
	return ((const struct finding *)a)->widens - ((const struct finding *)b)->widens;
}

static gint remaining_last(gconstpointer a, gconstpointer b)
{
	return ((const struct finding *)a)->remains - ((const struct finding *)b)->remains;
}

/*
 * The searches of tasks use plain CPUs, so what they find follows from what the matrix has found.
 */
static void merge_findings(struct review *review)
{
	struct findings *findings = &review->findings;
	GArray *causes = review->matrix.violations;
	guint place = MIN(causes->len, 1);

	while (place < causes->len && finding_at(causes, place)->follows)
		place++;
	g_array_sort(findings->added, widening_last);
	for (guint i = 0; i < findings->added->len; i++) {
		struct finding *finding = finding_at(findings->added, i);

		if (findings_have(causes, finding->kind))
			continue;
		finding->follows = causes->len && !finding_at(causes, 0)->mode;
		g_array_insert_vals(causes, place++, finding, 1);
		*finding = (struct finding){ 0 };
	}
	g_array_set_size(findings->added, 0);
	findings_move(findings->added, causes);
	findings_move(findings->removed, review->matrix.mended);
	g_array_sort(findings->removed, remaining_last);
	findings_move(findings->changed, review->matrix.changes);
}

static void tell(struct pair *pair, struct finding *finding, const char *options)
{
	g_autofree char *cmdline =
		g_strjoin(" ", finding->cmdline, finding->mode ? options : NULL, NULL);
	g_autoptr(GArray) story =
		story_of(pair, processor_named(finding->cpu, NULL), cmdline, finding->steps, NULL);
	g_autoptr(GStrvBuilder) sentences = g_strv_builder_new();

	finding->cmdline = g_intern_string(cmdline);
	for (guint i = 0; story && i < story->len; i++) {
		const struct scene_told *scene = &g_array_index(story, struct scene_told, i);
		g_autofree char *sentence = g_strconcat(
			scene->sentence, scene->contrast ? ". " : ".", scene->contrast, NULL);

		g_strv_builder_add(sentences, sentence);
	}
	finding->story = story ? g_strv_builder_end(sentences) : NULL;
}

static void tell_stories(const struct sitting *sitting)
{
	const struct findings *findings = &sitting->review->findings;
	const GArray *const lists[] = { findings->added, findings->excused };
	struct pair pair;

	pair_open(&pair, sitting->testbeds[BEFORE], sitting->testbeds[AFTER]);
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		for (guint j = 0; j < lists[i]->len; j++)
			if (finding_at(lists[i], j)->steps)
				tell(&pair, finding_at(lists[i], j),
				     sitting->review->brief->options);
	pair_close(&pair);
}

static void note_troubles(const struct sitting *sitting, uint32_t topic)
{
	g_autofree char *before = sitting->testbeds[BEFORE]
					  ? testbed_troubles(sitting->testbeds[BEFORE], topic)
					  : NULL;
	g_autofree char *after = testbed_troubles(sitting->testbeds[AFTER], topic);
	const bool is_question = topic >= FIRST_QUESTION_TOPIC;
	const char *unproven =
		is_question ? sitting->review->matrix.unproven[topic - FIRST_QUESTION_TOPIC] : NULL;
	const char *name = is_question		     ? questions[topic - FIRST_QUESTION_TOPIC].about
			   : topic == REF_TOPIC_BOOT ? "The boot"
						     : "The searches of tasks";

	if (before || after || unproven)
		g_ptr_array_add(sitting->review->unchecked,
				g_strdup_printf("%s%s%s: %s", is_question ? "The question on " : "",
						name,
						before && (!after || g_str_equal(before, after))
							? ", even without the patch"
							: "",
						after	 ? after
						: before ? before
							 : unproven));
}

static void list_unchecked(const struct sitting *sitting)
{
	struct review *review = sitting->review;
	const GArray *doubts = review->matrix.doubts;

	for (guint i = 0; i < review->account.reasons->len; i++)
		g_ptr_array_add(review->unchecked, g_strdup(review->account.reasons->pdata[i]));
	/* A patch that changes no meaning is clean, whatever the harness makes of it. */
	if (edits_are_inert(sitting->edits))
		return;
	for (uint32_t topic = 0; topic < FIRST_QUESTION_TOPIC + QUESTIONS; topic++)
		note_troubles(sitting, topic);
	if ((review->comparison && !review->comparison->complete) ||
	    (doubts && !review->matrix.is_complete))
		g_ptr_array_add(review->unchecked, g_strdup("A search was cut short"));
	for (guint i = 0; doubts && i < doubts->len; i++) {
		const struct finding *doubt = finding_at(doubts, i);

		g_ptr_array_add(review->unchecked,
				g_strdup_printf("%s (%s, %s)", doubt->text, doubt->cpu,
						*doubt->cmdline ? doubt->cmdline : "no options"));
	}
}

/* A model cannot be held to code that does not run. */
static bool has_run(const struct sitting *sitting, GError **error)
{
	g_autofree char *at_boot = testbed_troubles(sitting->testbeds[AFTER], REF_TOPIC_BOOT);
	g_autofree char *later = testbed_troubles(sitting->testbeds[AFTER], REF_TOPIC_ENGINE);

	return (!at_boot && !later) ||
	       fail(error, "the tree's code cannot be run: %s%s%s", at_boot ? at_boot : "",
		    at_boot && later ? "; " : "", later ? later : "");
}

static bool sit(struct sitting *sitting, bool counts_trace, GError **error)
{
	struct review *review = sitting->review;
	const struct brief *brief = review->brief;

	if (!brief->model)
		run_matrix(sitting);
	if (!compare_tasks(sitting, counts_trace, error) ||
	    (brief->model && !has_run(sitting, error)))
		return false;
	review->findings = findings_of(review->comparison, brief->mode);
	if (!brief->model) {
		merge_findings(review);
		tell_stories(sitting);
	}
	if (!account_for_testbeds(&review->account, sitting->edits, sitting->testbeds, error))
		return false;
	list_unchecked(sitting);
	if (brief->model)
		review->verdict = comparison_differs(review->comparison) ? VERDICT_VIOLATION
				  : review->comparison->complete	 ? VERDICT_CLEAN
									 : VERDICT_NOT_CHECKED;
	else
		review->verdict = review->findings.added->len ? VERDICT_VIOLATION
				  : review->unchecked->len    ? VERDICT_NOT_CHECKED
							      : VERDICT_CLEAN;
	return true;
}

struct review *review_new(const struct brief *brief, const struct kernel_build *build,
			  char *subject, bool counts_trace, GError **error)
{
	struct review *review = g_new0(struct review, 1);
	struct sitting sitting = { .review = review };

	review->brief = brief;
	review->build = build;
	review->subject = subject;
	review->unchecked = g_ptr_array_new_with_free_func(g_free);

	const bool ok =
		(sitting.edits = edits_of(build, error)) &&
		(sitting.testbeds[AFTER] = testbed_new(build, error)) &&
		(brief->model || (sitting.testbeds[BEFORE] = testbed_new(build->parent, error))) &&
		sit(&sitting, counts_trace, error);

	g_clear_pointer(&sitting.edits, g_ptr_array_unref);
	for (enum side side = 0; side < SIDES; side++)
		testbed_free(sitting.testbeds[side]);
	if (!ok)
		g_clear_pointer(&review, review_free);
	return review;
}

void review_free(struct review *review)
{
	if (!review)
		return;
	findings_clear(&review->findings);
	g_ptr_array_unref(review->unchecked);
	line_account_clear(&review->account);
	matrix_clear(&review->matrix);
	comparison_free(review->comparison);
	traced_free(review->traced);
	g_free(review->subject);
	g_free(review);
}

bool review_is_complete(const struct review *review)
{
	return review->comparison && review->comparison->complete &&
	       (review->brief->model || review->matrix.is_complete);
}
