#include "sim/trace/replay/decisions.h"

#include "sim/base/csv.h"
#include "sim/base/draft.h"

static const struct output_kind decisions_kind = { "list of decisions",
						   .start = "policy,time_ns,cpu,cause," };

struct decisions {
	struct draft draft;
	const struct row *rows;
	GString *line;
};

struct decisions *decisions_open(const char *path, const struct row *rows, GError **error)
{
	struct decisions *decisions = g_new0(struct decisions, 1);

	decisions->rows = rows;
	decisions->line = g_string_new(NULL);
	if (!draft_open(&decisions->draft, path, &decisions_kind, error)) {
		decisions_free(decisions);
		return NULL;
	}
	fputs("policy,time_ns,cpu,cause,tid,name,reason\n", decisions->draft.file);
	return decisions;
}

void decisions_observe(void *data, const struct engine *engine, const struct step *step,
		       const struct outcome *outcome)
{
	struct decisions *decisions = data;
	GString *line = decisions->line;

	for_each_row(row, outcome->barriers) {
		g_string_truncate(line, 0);
		csv_text(line, decisions->rows[row].name);
		csv_count_if(line, true, step->time_ns);
		csv_count_if(line, true, step->cpu);
		csv_text(line, cause_names[outcome->cause]);
		csv_count_if(line, true, (uint64_t)outcome->task->tid);
		csv_text(line, outcome->task->name.text);
		csv_text(line, engine_reason(engine, step, outcome, row));
		csv_end_line(line);
		fputs(line->str, decisions->draft.file);
	}
}

bool decisions_commit(struct decisions *decisions, GError **error)
{
	return draft_commit(&decisions->draft, error);
}

void decisions_free(struct decisions *decisions)
{
	if (!decisions)
		return;
	draft_clear(&decisions->draft);
	g_string_free(decisions->line, TRUE);
	g_free(decisions);
}
