#include "sim/report/decisions.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdio.h>

#include "sim/report/csv.h"

struct decisions {
	const char *path;
	char *draft_path; /* NULL when writing to a pipe, a device or through a link */
	FILE *file;
	const struct replay_row *rows;
	GString *line;
};

static FILE *open_file(struct decisions *decisions)
{
	GStatBuf status;

	if (g_lstat(decisions->path, &status) == 0 && !S_ISREG(status.st_mode))
		return fopen(decisions->path, "w");

	g_autofree char *draft_path = g_strconcat(decisions->path, ".XXXXXX", NULL);
	const int fd = g_mkstemp_full(draft_path, O_WRONLY, 0666);

	if (fd < 0)
		return NULL;
	decisions->draft_path = g_steal_pointer(&draft_path);
	return fdopen(fd, "w");
}

struct decisions *decisions_open(const char *path, const struct replay_row *rows, GError **error)
{
	struct decisions *decisions = g_new0(struct decisions, 1);

	decisions->path = path;
	decisions->rows = rows;
	decisions->line = g_string_new(NULL);
	decisions->file = open_file(decisions);
	if (!decisions->file) {
		fail_errno(error, "write", path);
		decisions_free(decisions);
		return NULL;
	}
	fputs("policy,time_ns,cpu,cause,tid,name,reason\n", decisions->file);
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
		fputs(line->str, decisions->file);
	}
}

bool decisions_commit(struct decisions *decisions, GError **error)
{
	const bool failed_earlier = ferror(decisions->file);

	if (fclose(g_steal_pointer(&decisions->file)) != 0 || failed_earlier ||
	    (decisions->draft_path && g_rename(decisions->draft_path, decisions->path) != 0))
		return fail_errno(error, "write", decisions->path);
	g_clear_pointer(&decisions->draft_path, g_free);
	return true;
}

void decisions_free(struct decisions *decisions)
{
	if (!decisions)
		return;
	if (decisions->file)
		fclose(decisions->file);
	if (decisions->draft_path)
		g_unlink(decisions->draft_path);
	g_free(decisions->draft_path);
	g_string_free(decisions->line, TRUE);
	g_free(decisions);
}
