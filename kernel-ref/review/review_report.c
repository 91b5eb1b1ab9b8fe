#include "kernel-ref/review/review_report.h"

#include <inttypes.h>

#include "sim/base/csv.h"
#include "sim/base/grid.h"
#include "sim/base/json.h"
#include "sim/base/text.h"
#include "sim/trace/replay/replay_report.h"

enum {
	MAIL_WIDTH = 72,
	LISTED_ANSWERS = 12
};

static const struct finding *finding_at(const GArray *list, guint index)
{
	return &g_array_index(list, struct finding, index);
}

static const struct cell *case_of(const struct review *review, uint32_t index)
{
	return &review->comparison->modes[review->mode]
			.verification->table[rfc_cases[index].from][rfc_cases[index].to];
}

static uint64_t states_of(const struct verification *verification)
{
	uint64_t states = 0;

	for (uint32_t i = 0; i < SEARCHES; i++)
		states += verification->searches[i].states;
	return states;
}

#define say(out, ...) paragraph_within((out), MAIL_WIDTH, __VA_ARGS__)

static void write_cases(GString *out, const struct review *review)
{
	static const char *const words[] = { "no", "yes" };

	g_string_append_printf(
		out,
		"\nThe four cases, with spectre_v2_user=%s:\n%25sIBPB required  before  after\n",
		mode_names[review->mode], "");
	for (uint32_t i = 0; i < RFC_CASES; i++) {
		const struct cell *cell = case_of(review, i);
		g_autofree char *name = g_strdup_printf("%s to %s", role_names[rfc_cases[i].from],
							role_names[rfc_cases[i].to]);

		g_string_append_printf(out, "  %u. %-20s%-15s%-8s%s\n", i + 1, name,
				       words[cell->required],
				       words[cell->baseline_ibpb[INTERLUDE_NONE]],
				       words[cell->ibpb[INTERLUDE_NONE]]);
	}
}

static void write_finding(GString *out, const struct review *review, const struct finding *finding)
{
	const bool other_mode = finding->mode && finding->mode != mode_names[review->mode];
	g_autofree char *steps = finding->sequence ? sequence_text(finding->sequence) : NULL;

	say(out, "  - ", "%s%s%s", finding->text, other_mode ? ", with spectre_v2_user=" : "",
	    other_mode ? finding->mode : "");
	if (steps)
		say(out, "      ", "%s", steps);
	if (finding->question && finding->repeats)
		say(out, "      ", "%s, and %u more", finding->question, finding->repeats);
	else if (finding->question)
		say(out, "      ", "%s", finding->question);
}

/* `kind` picks from the list, or is NULL. */
static void write_list(GString *out, const struct review *review, const char *title,
		       const GArray *list, const char *kind, uint32_t most)
{
	uint32_t count = 0;

	g_string_append_printf(out, "\n%s:\n", title);
	for (guint i = 0; i < list->len; i++)
		if ((!kind || g_str_equal(finding_at(list, i)->kind, kind)) && count++ < most)
			write_finding(out, review, finding_at(list, i));
	if (count > most)
		say(out, "  ", "... and %u more, which --format json lists", count - most);
	if (!count)
		g_string_append(out, "  none\n");
}

static void write_trace(GString *out, const struct replay *replay)
{
	static const char *const rows[] = { "before", "after" };

	g_string_append_c(out, '\n');
	say(out, "", "On %s, %" PRIu64 " switches:", replay->request->trace_path,
	    replay->evidence.events[EVENT_SWITCH]);
	for (uint32_t row = 0; row < G_N_ELEMENTS(rows); row++) {
		const struct counts *counts = &replay->tally.rows[row];
		const struct row_verdict *verdict = &replay->verdicts[row];
		g_autoptr(GString) text = g_string_new(accuracy_names[verdict->barriers]);

		if (is_known(verdict->barriers))
			g_string_append_printf(text, ", %" PRIu64 " IBPB", counts_total(counts));
		if (verdict->writes_known)
			g_string_append_printf(text, ", %" PRIu64 " SPEC_CTRL writes",
					       counts->spec_ctrl_writes);
		if (is_known(verdict->exposure))
			g_string_append_printf(text, ", %" PRIu64 " exposed entries",
					       counts->exposed_entries);
		say(out, "  ", "%s: %s", rows[row], text->str);
	}
	for (guint i = 0; i < replay->notes->len; i++)
		say(out, "  - ", "%s", g_array_index(replay->notes, struct note, i).text);
}

static void write_bounds(GString *out, const struct review *review)
{
	const struct verify_request *main = &review->comparison->modes[review->mode].request;

	g_string_append_c(out, '\n');
	say(out, "",
	    "%sA violation is a gap in a rule. Sequences start with the plain thread A0 running. "
	    "Threat "
	    "model '%s': %s. Searched, %s mm address reuse:",
	    review->comparison->complete ? "" : "Incomplete: a search stopped at its limit. ",
	    threat_names[main->threat], threat_meaning(main->threat),
	    main->reuse ? "with" : "without");
	for (uint32_t i = 0; i < MODES; i++) {
		const struct mode_comparison *mode = &review->comparison->modes[i];
		g_autofree char *states = text_count(states_of(mode->verification));

		say(out, "  ", "%s: %u processes, %u threads; %u on SMT; %s states", mode_names[i],
		    mode->request.processes, mode->request.threads, mode->request.smt_tasks,
		    states);
	}
	if (review->findings.changed->len)
		say(out, "", "Violations that are gone were sought with up to %d threads.",
		    main->threads < NARROW_THREADS ? (int)main->threads : NARROW_THREADS);
}

void review_report_table(const struct review *review, GString *out)
{
	const struct findings *findings = &review->findings;

	say(out, "", "%s", review->title);
	if (!findings->changed->len)
		g_string_append(
			out,
			"\nNo change in any decision, errno or SPEC_CTRL write that was run.\n");
	write_cases(out, review);
	if (findings->changed->len) {
		write_list(out, review, "Cells of the role table that change", findings->changed,
			   "cell", UINT32_MAX);
		write_list(out, review, "Steps that change, each with the shortest sequence",
			   findings->changed, "step", UINT32_MAX);
		write_list(out, review, "Changes in the answers to fixed questions",
			   findings->changed, "answer", LISTED_ANSWERS);
	}
	write_list(out, review, "New violations", findings->added, NULL, UINT32_MAX);
	write_list(out, review, "Violations that are gone in the sequence shown", findings->removed,
		   NULL, UINT32_MAX);
	if (review->replay)
		write_trace(out, review->replay);
	if (*review->unchecked)
		g_string_append(out, "\nUnchecked hunks:\n");
	for (char **hunk = review->unchecked; *hunk; hunk++)
		say(out, "  - ", "%s", *hunk);
	write_bounds(out, review);
}

static void json_findings(struct json *json, const char *key, const GArray *list)
{
	json_open_array(json, key);
	for (guint i = 0; i < list->len; i++) {
		const struct finding *finding = finding_at(list, i);
		g_auto(GStrv) steps = finding->sequence ? sequence_words(finding->sequence) : NULL;

		json_open_object(json, NULL);
		json_string(json, "kind", finding->kind);
		json_string(json, "mode", finding->mode);
		json_string(json, "text", finding->text);
		json_string(json, "property", finding->property);
		json_string(json, "question", finding->question);
		json_strings(json, "steps", steps);
		json_close_object(json);
	}
	json_close_array(json);
}

static void json_trace(struct json *json, const struct replay *replay)
{
	json_open_array(json, "trace");
	for (uint32_t row = 0; replay && row < replay->request->row_count; row++) {
		const struct counts *counts = &replay->tally.rows[row];
		const struct row_verdict *verdict = &replay->verdicts[row];

		json_open_object(json, NULL);
		json_string(json, "name", replay->request->rows[row].name);
		json_string(json, "accuracy", accuracy_names[verdict->barriers]);
		json_count_if(json, "ibpb", is_known(verdict->barriers), counts_total(counts));
		json_count_if(json, "spec_ctrl_writes", verdict->writes_known,
			      counts->spec_ctrl_writes);
		json_count_if(json, "exposed_entries", is_known(verdict->exposure),
			      counts->exposed_entries);
		json_close_object(json);
	}
	json_close_array(json);
	json_open_array(json, "trace_notes");
	for (guint i = 0; replay && i < replay->notes->len; i++)
		json_string(json, NULL, g_array_index(replay->notes, struct note, i).text);
	json_close_array(json);
}

void review_report_json(const struct review *review, GString *out)
{
	struct json json = { .out = out };

	json_open_object(&json, NULL);
	json_string(&json, "title", review->title);
	json_string(&json, "threat", threat_names[review->comparison->modes[0].request.threat]);
	json_open_array(&json, "cases");
	for (uint32_t i = 0; i < RFC_CASES; i++) {
		json_open_object(&json, NULL);
		json_count(&json, "case", i + 1);
		json_bool(&json, "required", case_of(review, i)->required);
		json_bool(&json, "ibpb_before", case_of(review, i)->baseline_ibpb[INTERLUDE_NONE]);
		json_bool(&json, "ibpb", case_of(review, i)->ibpb[INTERLUDE_NONE]);
		json_close_object(&json);
	}
	json_close_array(&json);
	json_findings(&json, "changed", review->findings.changed);
	json_findings(&json, "new_violations", review->findings.added);
	json_findings(&json, "removed_violations", review->findings.removed);
	json_strings(&json, "unchecked", review->unchecked);
	json_trace(&json, review->replay);
	json_open_object(&json, "states");
	for (uint32_t i = 0; i < MODES; i++)
		json_count(&json, mode_names[i],
			   states_of(review->comparison->modes[i].verification));
	json_close_object(&json);
	json_bool(&json, "complete", review->comparison->complete);
	json_close_object(&json);
}

static void csv_findings(GString *out, const char *name, const GArray *list)
{
	for (guint i = 0; i < list->len; i++) {
		const struct finding *finding = finding_at(list, i);
		g_autofree char *steps =
			finding->sequence ? sequence_text(finding->sequence) : NULL;
		const char *const fields[] = { name,	      finding->kind, finding->mode,
					       finding->text, steps,	     finding->question };

		for (size_t j = 0; j < G_N_ELEMENTS(fields); j++)
			csv_text(out, fields[j] ? fields[j] : "");
		csv_end_line(out);
	}
}

void review_report_csv(const struct review *review, GString *out)
{
	g_string_append(out, "list,kind,mode,text,steps,question\n");
	csv_findings(out, "changed", review->findings.changed);
	csv_findings(out, "new_violations", review->findings.added);
	csv_findings(out, "removed_violations", review->findings.removed);
	for (char **hunk = review->unchecked; *hunk; hunk++) {
		g_string_append(out, "unchecked,,,");
		csv_text(out, *hunk);
		g_string_append(out, ",\n");
	}
}
