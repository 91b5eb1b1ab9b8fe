/* A review as the text of a mail. Without --detail, each list is cut to its first few entries. */
#include <inttypes.h>
#include <string.h>

#include "kernel-ref/review/review_report.h"
#include "sim/base/grid.h"
#include "sim/base/text.h"
#include "sim/setup/builtins.h"
#include "sim/trace/replay/replay_report.h"

enum {
	MAIL_WIDTH = 72,
	FEW = 3,
};

#define say(out, ...) paragraph_within((out), MAIL_WIDTH, __VA_ARGS__)

struct page {
	GString *out;
	const struct reviewed *job;
	const struct review *review;
	bool has_detail;
};

static guint room(const struct page *page, guint count, guint few)
{
	return page->has_detail || count <= few + 1 ? count : few;
}

static void write_rest(const struct page *page, guint count, guint shown)
{
	if (count > shown)
		say(page->out, "  ", "... and %u more, which --detail lists", count - shown);
}

static const char *meaning_of(const struct review *review)
{
	if (review->brief->model)
		return (const char *const[]){ " The model and the code agree.",
					      " A search was cut short.",
					      " The model and the code differ." }[review->verdict];
	if (review->verdict == VERDICT_CLEAN)
		return review->account.ran ? " No violation was found, and every changed line ran "
					     "or cannot affect the built code."
					   : " No changed line can affect the built code.";
	return review->verdict == VERDICT_NOT_CHECKED
		       ? " No violation was found, but part of the patch could not be judged."
		       : "";
}

static void write_head(const struct page *page)
{
	const struct reviewed *job = page->job;
	const struct request *asked = job->brief.asked;

	say(page->out, "Verdict: ", "%s.%s", verdict_names[job->worst->verdict],
	    meaning_of(job->worst));
	if (job->brief.model) {
		say(page->out, "", "%s", job->title);
		return;
	}
	for (guint i = 0; i < job->reviews->len; i++) {
		const struct review *review = job->reviews->pdata[i];

		if (asked->each)
			say(page->out, "Patch:   ", "%u/%u %s: %s", i + 1, job->reviews->len,
			    verdict_names[review->verdict], review->subject);
		else
			say(page->out, "Patch:   ", "%s (SHA-256 %s)", review->subject,
			    job->series.hash);
	}
	say(page->out, "Kernel:  ", "Linux %s, %s; run by ibpbsim %s", job->worst->build->release,
	    asked->config ? asked->config : "defconfig with KVM", ibpbsim_version);
	for (guint i = 0; i < job->series.notes->len; i++)
		say(page->out, "Note:    ", "%s", (const char *)job->series.notes->pdata[i]);
}

/* "zen2 and 3 more CPUs, with retbleed=ibpb" */
static char *boot_text(const struct finding *finding)
{
	const int others = __builtin_popcount(finding->cpus) - 1;
	g_autofree char *more =
		others > 0 ? g_strdup_printf(" and %d more of %d CPUs", others, PROCESSORS) : NULL;

	return g_strdup_printf("%s%s, with %s", finding->cpu, more ? more : "",
			       *finding->cmdline ? finding->cmdline : "no boot options");
}

static void write_command(GString *out, const char *const *words)
{
	g_autofree char *command = text_command((char *const *)words);

	command_within(out, MAIL_WIDTH, command);
}

static void write_way_to_explain(const struct page *page, const struct finding *finding)
{
	const struct request *asked = page->job->brief.asked;
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	g_strv_builder_add_many(builder, "explain", "--tree", asked->tree, "--cpu", finding->cpu,
				NULL);
	if (*finding->cmdline)
		g_strv_builder_add_many(builder, "--boot", finding->cmdline, NULL);
	if (asked->config)
		g_strv_builder_add_many(builder, "--config", asked->config, NULL);
	g_strv_builder_addv(builder, (const char **)asked->operands);
	g_strv_builder_add(builder, finding->steps && *finding->steps ? finding->steps : "syscall");

	g_auto(GStrv) words = g_strv_builder_end(builder);

	g_string_append(page->out, "To step through it on the real code:\n");
	write_command(page->out, (const char *const *)words);
}

static void write_cause(const struct page *page, const struct finding *finding, const char *lead,
			bool in_full)
{
	g_autofree char *boot = boot_text(finding);

	g_string_append_c(page->out, '\n');
	say(page->out, lead, "%s.%s", finding->text,
	    finding->widens ? " This widens a gap that Linux has already." : "");
	if (finding->steps && !*finding->steps) {
		say(page->out, "", "On %s, as soon as a task runs.", boot);
	} else if (!finding->story || !in_full) {
		say(page->out, "", "On %s%s%s", boot, finding->steps ? ": " : ".",
		    finding->steps ? finding->steps : "");
	} else {
		say(page->out, "", "On %s, while the plain process A0 runs:", boot);
		for (guint i = 0; finding->story[i]; i++) {
			g_autofree char *number = g_strdup_printf("%3u. ", i + 1);

			say(page->out, number, "%s", finding->story[i]);
		}
	}
}

static void write_entry(const struct page *page, const struct finding *finding)
{
	g_autofree char *boot =
		finding->cpu && (page->has_detail || !finding->mode) ? boot_text(finding) : NULL;
	const bool has_other_mode =
		!boot && finding->mode && finding->mode != mode_names[page->job->brief.mode];
	const bool has_place = page->has_detail || g_str_equal(finding->kind, "claim");

	say(page->out, "  - ", "%s%s%s%s%s%s", finding->text,
	    has_other_mode ? ", with spectre_v2_user=" : "", has_other_mode ? finding->mode : "",
	    boot && has_place ? ", on " : "", boot && has_place ? boot : "",
	    finding->remains ? " (only in some sequences)" : "");
	if (page->has_detail && finding->steps)
		say(page->out, "      ", "%s", finding->steps);
	else if (page->has_detail && finding->question)
		say(page->out, "      ", "%s%s", finding->question,
		    finding->repeats ? ", and elsewhere" : "");
}

static void write_entries(const struct page *page, const char *title, const struct finding *first,
			  guint count, guint few)
{
	if (count)
		say(page->out, "", "%s:", title);
	for (guint i = 0; i < room(page, count, few); i++)
		write_entry(page, first + i);
	write_rest(page, count, room(page, count, few));
}

static void write_list(const struct page *page, const char *title, const GArray *list, guint few)
{
	if (!list->len)
		return;
	g_string_append_c(page->out, '\n');
	write_entries(page, title, finding_at(list, 0), list->len, few);
}

static void write_violations(const struct page *page)
{
	const GArray *list = page->review->findings.added;
	guint causes = 0;

	for (guint first = 0, end = 1; first < list->len; first = end++) {
		while (end < list->len && finding_at(list, end)->follows)
			end++;
		if (causes++ >= FEW && !page->has_detail)
			continue;
		write_cause(page, finding_at(list, first), first ? "Also: " : "",
			    !first || page->has_detail);
		write_entries(page, "It follows that", finding_at(list, first) + 1, end - first - 1,
			      first ? 0 : 1);
		if (!first && !page->job->brief.asked->each)
			write_way_to_explain(page, finding_at(list, first));
	}
	write_rest(page, causes, page->has_detail ? causes : FEW);
}

static void write_cases(const struct page *page)
{
	static const char *const words[] = { "no", "yes" };
	const struct review *review = page->review;
	bool differs = false;

	for (uint32_t i = 0; review->comparison && i < RFC_CASES; i++)
		differs |= review_case(review, i)->ibpb[INTERLUDE_NONE] !=
			   review_case(review, i)->baseline_ibpb[INTERLUDE_NONE];
	if (!review->comparison || (!differs && !page->has_detail))
		return;
	g_string_append_c(page->out, '\n');
	say(page->out, "",
	    "The four cases, with spectre_v2_user=%s, between processes whose roles were settled "
	    "before they last ran:",
	    mode_names[review->brief->mode]);
	g_string_append_printf(page->out, "%25sIBPB required  before  after\n", "");
	for (uint32_t i = 0; i < RFC_CASES; i++) {
		const struct cell *cell = review_case(review, i);
		g_autofree char *name = g_strdup_printf("%s to %s", role_names[rfc_cases[i].from],
							role_names[rfc_cases[i].to]);

		g_string_append_printf(page->out, "  %u. %-20s%-15s%-8s%s\n", i + 1, name,
				       words[cell->required],
				       words[cell->baseline_ibpb[INTERLUDE_NONE]],
				       words[cell->ibpb[INTERLUDE_NONE]]);
	}
}

static void write_base(const struct page *page)
{
	static const char *const verbs[STANDINGS] = { "  Mends: ", "  Keeps: ", "  Adds:  " };

	g_string_append_c(page->out, '\n');
	say(page->out, "", "Against %s, whose verdict is %s:", page->job->earlier->subject,
	    verdict_names[page->job->earlier->verdict]);
	for (enum standing standing = 0; standing < STANDINGS; standing++) {
		g_autoptr(GPtrArray) findings = findings_standing(page->job, standing);
		const guint shown = room(page, findings->len, 1);

		for (guint i = 0; i < MAX(shown, 1); i++)
			say(page->out, verbs[standing], "%s",
			    findings->len ? ((const struct finding *)findings->pdata[i])->text
					  : "nothing");
		write_rest(page, findings->len, shown);
	}
}

static void add_count(GString *text, uint64_t count, const char *what)
{
	g_autofree char *number = text_count(count);

	g_string_append_printf(text, ", %s %s", number, what);
}

static void write_trace(GString *out, const struct replay *replay)
{
	static const char *const rows[] = { "before", "after" };
	g_autofree char *switches = text_count(replay->evidence.events[EVENT_SWITCH]);

	g_string_append_c(out, '\n');
	say(out, "", "On %s, %s switches:", replay->request->trace_path, switches);
	for (uint32_t row = 0; row < G_N_ELEMENTS(rows); row++) {
		const struct counts *counts = &replay->tally.rows[row];
		const struct row_verdict *verdict = &replay->verdicts[row];
		g_autoptr(GString) text = g_string_new(accuracy_names[verdict->barriers]);

		if (is_known(verdict->barriers))
			add_count(text, counts_total(counts), "IBPB");
		if (verdict->writes_known)
			add_count(text, counts->spec_ctrl_writes, "SPEC_CTRL writes");
		if (is_known(verdict->exposure))
			add_count(text, counts->exposed_entries, "exposed entries");
		say(out, "  ", "%s: %s", rows[row], text->str);
	}
	for (guint i = 0; i < replay->notes->len; i++)
		say(out, "  - ", "%s", g_array_index(replay->notes, struct note, i).text);
}

/* Beside a violation, lines that did not run are only counted, but a failed check is named. */
static void write_unchecked(const struct page *page)
{
	const struct review *review = page->review;
	const bool is_the_verdict = review->verdict == VERDICT_NOT_CHECKED;
	const GPtrArray *lines = review->account.reasons;
	const guint first = is_the_verdict || page->has_detail ? 0 : lines->len;
	const guint count = review->unchecked->len - first;
	const guint shown = room(page, count, is_the_verdict ? 2 * FEW : 1);

	if (!count)
		return;
	g_string_append(page->out, "\nNot checked:\n");
	for (guint i = first; i < first + shown; i++)
		say(page->out, "  - ", "%s", (const char *)review->unchecked->pdata[i]);
	write_rest(page, count, shown);
}

static void write_extent(const struct page *page)
{
	const struct review *review = page->review;
	const struct line_account *account = &review->account;
	uint64_t states = review->matrix.states;

	for (uint32_t mode = 0; mode < MODES; mode++)
		states += review_states(review, mode);

	g_autofree char *searched = text_count(states);
	g_autofree char *boots = text_count(review->matrix.boots);
	g_autofree char *outcomes = text_count(review->matrix.outcomes);

	g_string_append_c(page->out, '\n');
	if (review->brief->model) {
		say(page->out, "", "Compared in %s states, with up to %u threads.", searched,
		    review->brief->bounds.threads);
		return;
	}
	say(page->out, "",
	    "Judged %s boots with %s distinct outcomes, and %s states. Of the changed lines of "
	    "code, %u ran, %u cannot matter and %u %s not checked.%s",
	    boots, outcomes, searched, account->ran, account->harmless, account->unchecked,
	    account->unchecked == 1 ? "is" : "are",
	    review->findings.added->len ? " A violation is a gap in a rule, not an exploit." : "");
	if (page->has_detail)
		say(page->out, "",
		    "%s The searches of tasks had up to %u threads, and the threat model '%s': %s.",
		    page->job->title, review->brief->bounds.threads,
		    threat_names[review->brief->bounds.threat],
		    threat_meaning(review->brief->bounds.threat));
}

static void write_review(const struct page *page)
{
	const struct review *review = page->review;
	const struct findings *findings = &review->findings;

	if (!review->brief->model)
		write_violations(page);
	write_unchecked(page);
	write_cases(page);
	if (page->job->earlier)
		write_base(page);
	if (page->has_detail || !findings->added->len) {
		write_list(page, "The patch closes these gaps", findings->removed, 2 * FEW);
		write_list(page,
			   "Not held against the patch, as Linux has the same gap and was safe in "
			   "these sequences only by chance",
			   findings->excused, FEW);
		write_list(page,
			   review->brief->model ? "Differences" : "Changes that break no rule",
			   findings->changed, FEW);
	}
	if (review->traced)
		write_trace(page->out, review->traced->replay);
}

void review_report_table(const struct reviewed *job, GString *out)
{
	struct page page = { out, job, job->worst, job->brief.asked->detail || job->brief.model };

	write_head(&page);
	for (guint i = 0; i < job->reviews->len; i++) {
		const struct review *review = page.review = job->reviews->pdata[i];

		if (job->reviews->len > 1 && review->verdict == VERDICT_CLEAN &&
		    !review->findings.removed->len && !page.has_detail)
			continue;
		if (job->reviews->len > 1)
			g_string_append_printf(
				out, "\n== Patch %u/%u, against the tree with those before it ==\n",
				i + 1, job->reviews->len);
		write_review(&page);
	}
	page.review = job->worst;
	write_extent(&page);
}
