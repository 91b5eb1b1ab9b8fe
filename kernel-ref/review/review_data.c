/* A review as JSON and as CSV. */
#include "kernel-ref/review/review_report.h"
#include "sim/base/csv.h"
#include "sim/base/json.h"
#include "sim/trace/replay/replay_report.h"

GPtrArray *findings_standing(const struct reviewed *job, enum standing standing)
{
	const GArray *earlier = job->earlier->findings.added;
	const GArray *now = job->worst->findings.added;
	const GArray *list = standing == STANDING_MENDED ? earlier : now;
	GPtrArray *chosen = g_ptr_array_new();

	for (guint i = 0; i < list->len; i++)
		if (findings_have(list == now ? earlier : now, finding_at(list, i)->kind) ==
		    (standing == STANDING_KEPT))
			g_ptr_array_add(chosen, finding_at(list, i));
	return chosen;
}

const struct cell *review_case(const struct review *review, uint32_t index)
{
	return &review->comparison->modes[review->brief->mode]
			.verification->table[rfc_cases[index].from][rfc_cases[index].to];
}

uint64_t review_states(const struct review *review, uint32_t mode)
{
	uint64_t states = 0;

	for (uint32_t i = 0; review->comparison && i < SEARCHES; i++)
		states += review->comparison->modes[mode].verification->searches[i].states;
	return states;
}

static void json_finding(struct json *json, const struct finding *finding)
{
	g_auto(GStrv) steps = finding->steps ? g_strsplit(finding->steps, ", ", -1) : NULL;

	json_open_object(json, NULL);
	json_string(json, "kind", finding->kind);
	json_string(json, "mode", finding->mode);
	json_string(json, "text", finding->text);
	json_string(json, "property", finding->property);
	json_string(json, "question", finding->question);
	json_strings(json, "steps", steps);
	json_strings(json, "story", finding->story);
	json_string(json, "cpu", finding->cpu);
	json_string(json, "cmdline", finding->cmdline);
	json_bool(json, "consequence", finding->follows);
	json_bool(json, "widens", finding->widens);
	json_bool(json, "remains", finding->remains);
	json_close_object(json);
}

static void json_findings(struct json *json, const char *key, const GArray *list)
{
	json_open_array(json, key);
	for (guint i = 0; i < list->len; i++)
		json_finding(json, finding_at(list, i));
	json_close_array(json);
}

static void json_texts(struct json *json, const char *key, const GPtrArray *texts)
{
	json_open_array(json, key);
	for (guint i = 0; i < texts->len; i++)
		json_string(json, NULL, texts->pdata[i]);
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

static void json_cases(struct json *json, const struct review *review)
{
	json_open_array(json, "cases");
	for (uint32_t i = 0; review->comparison && i < RFC_CASES; i++) {
		const struct cell *cell = review_case(review, i);

		json_open_object(json, NULL);
		json_count(json, "case", i + 1);
		json_bool(json, "required", cell->required);
		json_bool(json, "ibpb_before", cell->baseline_ibpb[INTERLUDE_NONE]);
		json_bool(json, "ibpb", cell->ibpb[INTERLUDE_NONE]);
		json_close_object(json);
	}
	json_close_array(json);
}

static void json_extent(struct json *json, const struct review *review)
{
	json_open_object(json, "states");
	for (uint32_t i = 0; i < MODES; i++)
		json_count(json, mode_names[i], review_states(review, i));
	json_close_object(json);
	json_open_object(json, "matrix");
	json_count(json, "boots", review->matrix.boots);
	json_count(json, "outcomes", review->matrix.outcomes);
	json_count(json, "searches", review->matrix.searches);
	json_count(json, "states", review->matrix.states);
	json_close_object(json);
	json_open_object(json, "lines");
	json_count(json, "ran", review->account.ran);
	json_count(json, "harmless", review->account.harmless);
	json_count(json, "unchecked", review->account.unchecked);
	json_close_object(json);
	json_bool(json, "complete", review_is_complete(review));
}

static void json_commits(struct json *json, const GPtrArray *reviews)
{
	json_open_array(json, "commits");
	for (guint i = 0; i < reviews->len; i++) {
		const struct review *review = reviews->pdata[i];

		json_open_object(json, NULL);
		json_string(json, "subject", review->subject);
		json_string(json, "verdict", verdict_names[review->verdict]);
		json_findings(json, "new_violations", review->findings.added);
		json_findings(json, "removed_violations", review->findings.removed);
		json_texts(json, "unchecked", review->unchecked);
		json_close_object(json);
	}
	json_close_array(json);
}

static void json_base(struct json *json, const struct reviewed *job)
{
	static const char *const keys[STANDINGS] = { "mended", "kept", "added" };

	json_open_object(json, "base");
	json_string(json, "verdict", verdict_names[job->earlier->verdict]);
	for (enum standing standing = 0; standing < STANDINGS; standing++) {
		g_autoptr(GPtrArray) findings = findings_standing(job, standing);

		json_open_array(json, keys[standing]);
		for (guint i = 0; i < findings->len; i++)
			json_finding(json, findings->pdata[i]);
		json_close_array(json);
	}
	json_close_object(json);
}

void review_report_json(const struct reviewed *job, GString *out)
{
	const struct review *review = job->worst;
	struct json json = { .out = out };

	json_open_object(&json, NULL);
	json_string(&json, "verdict", verdict_names[review->verdict]);
	json_string(&json, "title", job->title);
	json_string(&json, "subject", review->subject);
	json_string(&json, "threat", threat_names[job->brief.bounds.threat]);
	json_texts(&json, "notes", job->series.notes);
	json_cases(&json, review);
	json_findings(&json, "changed", review->findings.changed);
	json_findings(&json, "new_violations", review->findings.added);
	json_findings(&json, "removed_violations", review->findings.removed);
	json_findings(&json, "excused", review->findings.excused);
	json_texts(&json, "unchecked", review->unchecked);
	json_trace(&json, review->traced ? review->traced->replay : NULL);
	json_extent(&json, review);
	if (job->brief.asked->each)
		json_commits(&json, job->reviews);
	if (job->earlier)
		json_base(&json, job);
	json_close_object(&json);
}

static void csv_line(GString *out, const struct review *review, const char *list,
		     const struct finding *finding)
{
	const char *const fields[] = { list,	      finding->kind,	finding->mode,
				       finding->text, finding->steps,	finding->question,
				       finding->cpu,  finding->cmdline, review->subject };

	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		csv_text(out, fields[i] ? fields[i] : "");
	csv_end_line(out);
}

static void csv_findings(GString *out, const struct review *review, const char *name,
			 const GArray *list)
{
	for (guint i = 0; i < list->len; i++)
		csv_line(out, review, name, finding_at(list, i));
}

void review_report_csv(const struct reviewed *job, GString *out)
{
	g_string_append(out, "list,kind,mode,text,steps,question,cpu,cmdline,subject\n");
	for (guint i = 0; i < job->reviews->len; i++) {
		const struct review *review = job->reviews->pdata[i];

		csv_line(out, review, "verdict",
			 &(struct finding){ .kind = verdict_names[review->verdict] });
		csv_findings(out, review, "changed", review->findings.changed);
		csv_findings(out, review, "new_violations", review->findings.added);
		csv_findings(out, review, "removed_violations", review->findings.removed);
		csv_findings(out, review, "excused", review->findings.excused);
		for (guint j = 0; j < review->unchecked->len; j++)
			csv_line(out, review, "unchecked",
				 &(struct finding){ .text = review->unchecked->pdata[j] });
	}
}
