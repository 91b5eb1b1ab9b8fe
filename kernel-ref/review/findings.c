#include "kernel-ref/review/findings.h"

#include "sim/base/text.h"
#include "sim/verify/verify_report.h"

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
		findings_add(list, (struct finding){
					   "cell", name,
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
	return answer ? g_strconcat("SPEC_CTRL with", answer & 1 ? " IBRS" : "",
				    answer & 2 ? " STIBP" : "", answer & 4 ? " SSBD" : "", NULL)
		      : g_strdup("SPEC_CTRL with no bit");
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

	findings_add(list, (struct finding){ "step", mode,
					     change_text(step, change->aspect,
							 change->answers[ROW_BASELINE],
							 change->answers[ROW_POLICY]),
					     .steps = sequence_text(&change->sequence) });
}

/* The causes of sim/verify/judge.c, for a reader who knows Linux and not this program. */
/* clang-format off */
static const char *const causes[GAP_COUNT] = {
	[GAP_ROLES] = "A switch between two processes issues no IBPB, although one of them has asked for it",
	[GAP_STALE_TOKEN] = "A task that has just asked to be flushed on the way out is left without an IBPB, as last_user_mm_spec has its old flag",
	[GAP_THREADS] = "A switch between threads of one process issues no IBPB, although only one of them has asked for protection",
	[GAP_EXEC] = "execve() issues no IBPB, so the new program runs on the old one's training",
	[GAP_TOKEN_AFTER_EXEC] = "After an execve(), last_user_mm_spec still names the old mm, so going back to that issues no IBPB",
	[GAP_REUSE] = "A new mm_struct at a freed one's address is taken for it, so the switch issues no IBPB",
	[GAP_LATE_FLAG] = "A sleeping thread that TSYNC has flagged gets no IBPB when it is first switched in",
	[GAP_TOKEN_AFTER_DROP] = "After leave_mm(), a protected thread gets no IBPB, as last_user_mm_spec does not tell it from a sibling thread that needed none",
	[GAP_REQUEST] = "A task that asks for protection gets no IBPB, and runs on with another process's training",
	[GAP_REQUEST_AFTER_EXEC] = "A task that asks for protection after execve() runs on with the old program's training",
	[GAP_REMOTE_REQUEST] = "A running thread that TSYNC flags from another CPU gets no IBPB",
	[GAP_LINGERING] = "Training that one of Linux's own gaps has let through stays for longer",
	[GAP_SIBLING] = "A task that should have STIBP runs in user mode without it, beside an SMT sibling",
	[GAP_FORCE_UNDONE] = "A later request undoes PR_SPEC_FORCE_DISABLE, which must be permanent",
};
/* clang-format on */

/* The boot of the matrix that is most like the board. */
static struct finding violation_of(enum gap gap, const struct sequence *sequence, const char *mode)
{
	g_autofree char *cmdline =
		g_strconcat(boards[sequence->board].cmdline, " spectre_v2_user=", mode, NULL);

	return (struct finding){ gap_kinds[gap].id,
				 mode,
				 g_strdup(causes[gap] ? causes[gap] : gap_kinds[gap].cause),
				 gap_kinds[gap].property,
				 sequence_text(sequence),
				 .cpu = sequence->board == BOARD_SMT_EIBRS ? "ice-lake-server"
									   : "haswell",
				 .cmdline = g_intern_string(g_strstrip(cmdline)) };
}

/* Which kinds of gap each kernel has, as bits. */
struct gaps {
	uint32_t before;
	uint32_t after;
};

static uint32_t gaps_in(const struct verification *verification, enum blame blame)
{
	uint32_t gaps = 0;

	for (enum gap gap = 0; verification && gap < GAP_COUNT; gap++)
		gaps |= (uint32_t)(verification_witness(verification, gap, blame) != NULL) << gap;
	return gaps;
}

static struct gaps gaps_of(const struct comparison *comparison)
{
	struct gaps gaps = { .before = 1U << GAP_LINGERING };

	for (const struct mode_comparison *mode = comparison->modes;
	     mode < comparison->modes + MODES; mode++) {
		/* With no barriers at all, every switch is a gap. */
		if (g_str_equal(mode_names[mode - comparison->modes], "off"))
			continue;
		gaps.before |= gaps_in(mode->verification, BLAME_SHARED) |
			       gaps_in(mode->swapped, BLAME_SHARED) |
			       gaps_in(mode->swapped, BLAME_FRESH);
		gaps.after |= gaps_in(mode->verification, BLAME_SHARED) |
			      gaps_in(mode->verification, BLAME_FRESH) |
			      gaps_in(mode->verification, BLAME_LUCK);
	}
	return gaps;
}

static void add_violations(const struct findings *findings, const struct mode_comparison *mode,
			   const char *name, struct gaps gaps)
{
	for (enum gap gap = 0; gap < GAP_COUNT; gap++) {
		const struct sequence *fresh =
			verification_witness(mode->verification, gap, BLAME_FRESH);
		const struct sequence *lucky =
			verification_witness(mode->verification, gap, BLAME_LUCK);
		const struct sequence *gone =
			mode->swapped ? verification_witness(mode->swapped, gap, BLAME_FRESH)
				      : NULL;
		struct finding finding;

		if (fresh || lucky) {
			finding = violation_of(gap, fresh ? fresh : lucky, name);
			finding.widens = gaps.before >> gap & 1;
			findings_add(fresh || !finding.widens ? findings->added : findings->excused,
				     finding);
		}
		if (gone && gap != GAP_LINGERING) {
			finding = violation_of(gap, gone, name);
			finding.remains = gaps.after >> gap & 1;
			findings_add(findings->removed, finding);
		}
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
		findings_add(list,
			     (struct finding){
				     "answer",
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
		findings_add(list, (struct finding){
					   "answer",
					   .text = g_strdup_printf(
						   "The idle states (name, exit latency, "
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
	const struct findings findings = { findings_new(), findings_new(), findings_new(),
					   findings_new() };

	if (!comparison)
		return findings;
	for (uint32_t i = 0; i < MODES; i++) {
		const struct mode_comparison *mode = &comparison->modes[(first + i) % MODES];
		const char *name = mode_names[(first + i) % MODES];

		for (uint32_t cell = 0; cell < ROLE_COUNT * ROLE_COUNT; cell++)
			add_cell(findings.changed, mode, name, cell / ROLE_COUNT,
				 cell % ROLE_COUNT);
		for (guint j = 0; j < mode->changes->len; j++)
			add_step(findings.changed, mode->changes->pdata[j], name);
		add_violations(&findings, mode, name, gaps_of(comparison));
	}
	for (guint i = 0; i < comparison->subject_answers->len; i++)
		add_answer(findings.changed, comparison->reference_answers->pdata[i],
			   comparison->subject_answers->pdata[i]);
	return findings;
}

void findings_clear(struct findings *findings)
{
	g_clear_pointer(&findings->changed, g_array_unref);
	g_clear_pointer(&findings->added, g_array_unref);
	g_clear_pointer(&findings->removed, g_array_unref);
	g_clear_pointer(&findings->excused, g_array_unref);
}
