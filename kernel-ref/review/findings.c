#include "kernel-ref/review/findings.h"

#include "sim/base/text.h"
#include "sim/verify/verify_report.h"

static void clear_finding(gpointer data)
{
	struct finding *finding = data;

	g_free(finding->text);
	g_free(finding->question);
}

static GArray *new_list(void)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct finding));

	g_array_set_clear_func(list, clear_finding);
	return list;
}

static void add(GArray *list, struct finding finding)
{
	for (guint i = 0; i < list->len; i++) {
		if (g_str_equal(g_array_index(list, struct finding, i).text, finding.text)) {
			g_array_index(list, struct finding, i).repeats++;
			clear_finding(&finding);
			return;
		}
	}
	g_array_append_val(list, finding);
}

static const char *barrier_text(bool issued)
{
	return issued ? "IBPB" : "no IBPB";
}

static void add_cell(GArray *list, const struct mode_comparison *mode, const char *name,
		     enum role from, enum role to)
{
	static const char *const interludes[INTERLUDE_COUNT] = { "", ", through a kernel thread",
								 ", through idle" };
	const struct cell *after = &mode->verification->table[from][to];

	for (uint32_t i = 0; i < INTERLUDE_COUNT; i++) {
		if (after->ibpb[i] == after->baseline_ibpb[i])
			continue;
		add(list, (struct finding){ "cell", name,
					    .text = g_strdup_printf(
						    "%s to %s%s: %s becomes %s (%srequired)",
						    role_names[from], role_names[to], interludes[i],
						    barrier_text(after->baseline_ibpb[i]),
						    barrier_text(after->ibpb[i]),
						    after->required ? "" : "not ") });
		return;
	}
}

static char *extra_text(enum extra extra, int32_t count)
{
	switch (extra) {
	case EXTRA_RSB_FILL:
		return text_quantity((uint64_t)count, "RSB fill", "RSB fills");
	case EXTRA_RSB_CALL:
		return text_quantity((uint64_t)count, "CALL into the RSB", "CALLs into the RSB");
	case EXTRA_LATE_INTERRUPTS:
		return g_strdup(count ? "a stay with interrupts off because of ibrs_off"
				      : "a stay with interrupts as usual");
	case EXTRA_STALE_CACHE:
		return g_strdup(count ? "a stale x86_spec_ctrl_current"
				      : "an x86_spec_ctrl_current that equals the MSR");
	default:
		return text_quantity((uint64_t)count, "IPI", "IPIs");
	}
}

/* `aspect` is less than REPLY_ASPECTS. */
static char *answer_text(uint32_t aspect, int32_t answer)
{
	if (aspect >= REPLY_EXTRAS)
		return extra_text(aspect - REPLY_EXTRAS, answer);
	if (aspect == REPLY_MSR)
		return g_strdup_printf("%d in the MSR", answer);
	if (aspect == ASPECT_IBPB)
		return answer > 1 ? g_strdup_printf("%d IBPBs", answer)
				  : g_strdup(barrier_text(answer));
	if (aspect == ASPECT_ERRNO)
		return text_result(-answer);
	if (aspect == ASPECT_WRITES)
		return text_quantity((uint64_t)answer, "SPEC_CTRL write", "SPEC_CTRL writes");
	return g_strdup_printf("SPEC_CTRL = %d", answer);
}

static char *change_text(const char *step, uint32_t aspect, int32_t from, int32_t to)
{
	g_autofree char *before = answer_text(aspect, from);
	g_autofree char *after = answer_text(aspect, to);

	return g_strdup_printf("At %s, %s becomes %s", step, before, after);
}

static void add_step(GArray *list, const struct change *change, const char *mode)
{
	g_autofree char *step = change->kind == MOVE_SWITCH
					? g_strdup("a switch")
					: move_text(&(struct move){ .kind = change->kind });

	add(list, (struct finding){ "step", mode,
				    change_text(step, change->aspect, change->answers[ROW_BASELINE],
						change->answers[ROW_POLICY]),
				    .sequence = &change->sequence });
}

static void add_violations(GArray *list, const struct verification *verification, const char *mode)
{
	for (uint32_t i = 0; verification && i < verification->new_count; i++) {
		const struct gap_kind *gap = verification->violations[i].gap;
		char *text = g_strconcat(
			gap->cause, gap->assumes_exec ? " (assuming that " EXEC_ASSUMPTION ")" : "",
			NULL);

		add(list, (struct finding){ gap->id, mode, text, gap->property,
					    .sequence = verification->violations[i].sequence });
	}
}

static void add_reply(GArray *list, const struct answer *before, const struct answer *after,
		      guint index)
{
	const struct reply *from = &g_array_index(before->replies, struct reply, index);
	const struct reply *to = &g_array_index(after->replies, struct reply, index);
	const bool writes_differ = from->aspects[ASPECT_WRITES] != to->aspects[ASPECT_WRITES];
	const bool cache_was_stale = from->aspects[REPLY_EXTRAS + EXTRA_STALE_CACHE] !=
				     to->aspects[REPLY_EXTRAS + EXTRA_STALE_CACHE];
	g_autofree char *detail = from->detail ? g_strdup_printf(" (%s)", from->detail) : NULL;

	for (uint32_t aspect = 0; aspect < REPLY_ASPECTS; aspect++) {
		/* A change in the value then goes without saying. */
		const bool implied =
			(aspect == ASPECT_SPEC_CTRL && cache_was_stale) ||
			((aspect == ASPECT_SPEC_CTRL || aspect == REPLY_MSR) && writes_differ);

		if (from->aspects[aspect] == to->aspects[aspect] || implied)
			continue;
		add(list,
		    (struct finding){ "answer",
				      .text = change_text(from->step, aspect, from->aspects[aspect],
							  to->aspects[aspect]),
				      .question = g_strdup_printf("step %u%s of '%s'", index + 1,
								  detail ? detail : "",
								  before->question) });
		if (!before->independent)
			return;
	}
}

static void add_answer(GArray *list, const struct answer *before, const struct answer *after)
{
	const int32_t first = answer_first_difference(before, after);

	if (first < 0)
		return;
	if (g_strcmp0(before->idle_states, after->idle_states) != 0) {
		add(list, (struct finding){
				  "answer",
				  .text = g_strdup_printf("The idle states (name, exit latency, "
							  "residency, T if the mm is dropped) "
							  "[%s] become [%s]",
							  before->idle_states, after->idle_states),
				  .question = g_strdup_printf("'%s'", before->question) });
		return;
	}
	add_reply(list, before, after, (guint)first);
	for (guint i = (guint)first + 1; before->independent && i < before->replies->len; i++)
		add_reply(list, before, after, i);
}

struct findings findings_of(const struct comparison *comparison, uint32_t first)
{
	const struct findings findings = { new_list(), new_list(), new_list() };

	for (uint32_t i = 0; i < MODES; i++) {
		const struct mode_comparison *mode = &comparison->modes[(first + i) % MODES];
		const char *name = mode_names[(first + i) % MODES];

		for (uint32_t cell = 0; cell < ROLE_COUNT * ROLE_COUNT; cell++)
			add_cell(findings.changed, mode, name, cell / ROLE_COUNT,
				 cell % ROLE_COUNT);
		for (guint j = 0; j < mode->changes->len; j++)
			add_step(findings.changed, mode->changes->pdata[j], name);
		add_violations(findings.added, mode->verification, name);
		add_violations(findings.removed, mode->swapped, name);
	}
	for (guint i = 0; i < comparison->subject_answers->len; i++)
		add_answer(findings.changed, comparison->reference_answers->pdata[i],
			   comparison->subject_answers->pdata[i]);
	return findings;
}

void findings_clear(struct findings *findings)
{
	g_array_unref(findings->changed);
	g_array_unref(findings->added);
	g_array_unref(findings->removed);
}
