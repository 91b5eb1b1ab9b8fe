#include "sim/trace/replay/inspect_report.h"

#include <string.h>

#include "sim/base/csv.h"
#include "sim/base/grid.h"
#include "sim/base/text.h"
#include "sim/trace/catalogue.h"
#include "sim/trace/replay/replay_report.h"
#include "sim/trace/replay/roster_report.h"

struct answer {
	const char *question;
	enum accuracy accuracy;
	rowset rows;	    /* whose notes explain it */
	const char *remedy; /* if no note does */
};

enum {
	ANSWERS = 6
};

static void list_answers(const struct replay *replay, struct answer *answers)
{
	const struct row_verdict *verdicts = replay->verdicts;
	const enum accuracy schedule = verdicts[INSPECTED_ON].barriers;
	const bool has_cores = replay_knows_topology(replay);
	const bool has_time = replay_has_real_time(replay);
	const struct answer all[ANSWERS] = {
		{ "Barriers under 'on', or with labels", schedule, 1U << INSPECTED_ON, NULL },
		{ "Barriers of the tasks that opted in by prctl",
		  verdicts[INSPECTED_PRCTL].barriers, 1U << INSPECTED_PRCTL, NULL },
		{ "The same under 'seccomp'", verdicts[INSPECTED_SECCOMP].barriers,
		  1U << INSPECTED_SECCOMP, NULL },
		{ "The same under 'rfc-v2'", verdicts[INSPECTED_RFC].barriers, 1U << INSPECTED_RFC,
		  NULL },
		{ "STIBP's writes, and overlap with a sibling",
		  has_cores ? schedule : ACCURACY_UNKNOWN, has_cores ? 1U << INSPECTED_ON : 0,
		  has_cores ? NULL : "give cores in a machine file" },
		{ "Cost as a share of CPU time", has_time ? schedule : ACCURACY_UNKNOWN,
		  has_time ? 1U << INSPECTED_ON : 0,
		  has_time ? NULL : "record on real hardware, with a clock in ns" },
	};

	memcpy(answers, all, sizeof(all));
}

static bool explains(const struct note *note, const struct answer *answer)
{
	return !note->is_remark && (note->barriers & answer->rows);
}

struct named_process {
	struct name name;
	uint64_t switches;
};

static gint busiest_first(gconstpointer a, gconstpointer b)
{
	const struct named_process *one = a;
	const struct named_process *other = b;

	if (one->switches != other->switches)
		return one->switches < other->switches ? 1 : -1;
	return strcmp(one->name.text, other->name.text);
}

/* Those that a label can match, with all of one name together. */
static GArray *processes_by_name(const struct replay *replay)
{
	g_autoptr(GPtrArray) lines = breakdown_lines(replay->breakdowns[SPLIT_PROCESS]);
	g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
	GArray *processes = g_array_new(FALSE, FALSE, sizeof(struct named_process));

	for (guint i = 0; i < lines->len; i++) {
		struct breakdown_line *line = lines->pdata[i];
		guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, line->key.name.text));

		if (!line->switches || !line->has_user_task)
			continue;
		if (!place) {
			g_array_append_vals(processes, &(struct named_process){ line->key.name, 0 },
					    1);
			place = processes->len;
			g_hash_table_insert(places, line->key.name.text, GUINT_TO_POINTER(place));
		}
		g_array_index(processes, struct named_process, place - 1).switches +=
			line->switches;
	}
	g_array_sort(processes, busiest_first);
	return processes;
}

static void append_count(GString *text, uint64_t count, const char *what)
{
	g_autofree char *number = text_count(count);

	if (count)
		g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", number, what);
}

static void append_fact(GString *text, bool holds, const char *what)
{
	if (holds)
		g_string_append_printf(text, "%s%s", text->len ? ", " : "", what);
}

static void write_contents(GString *out, const struct replay *replay)
{
	const struct trace_facts *facts = &replay->facts;
	const struct evidence *evidence = &replay->evidence;
	const struct machine *machine = replay->request->machine;
	g_autofree char *span =
		facts->unitless_clock ? g_strdup("unknown, as the clock has no unit")
		: facts->has_broken_clock
			? g_strdup("unknown, as the clock runs backwards")
			: text_duration((double)(evidence->last_ns - evidence->first_ns));
	g_autoptr(GString) events = g_string_new(NULL);
	g_autoptr(GString) loss = g_string_new(NULL);

	for (uint32_t kind = 0; kind < EVENT_KINDS; kind++)
		if (event_kind_name(kind))
			append_count(events, evidence->events[kind], event_kind_name(kind));
	append_count(events, facts->other_events, "that play no part");
	append_count(events, facts->repeated_events, "that a second instance repeats");
	append_count(loss, facts->lost_markers, "lost-event markers");
	append_count(loss, evidence->doubts[DOUBT_BROKEN_CHAIN],
		     "breaks in a CPU's chain of switches");
	append_count(loss, facts->damaged_lines, "unreadable events");
	append_count(loss, facts->steps_back, "times that run backwards");
	append_count(loss, facts->cpus_out_of_order, "events out of order between CPUs");
	append_fact(loss, facts->has_unread_tail, "bytes after the trace's end are not read");
	append_fact(loss, facts->is_joined, "several traces are joined");
	append_fact(loss, facts->is_converted, "traceconv has left out any signs of it");
	append_fact(loss, facts->overwritten, "the ring buffer was overwritten");
	append_fact(loss, facts->cut_short, "the file is cut short");
	append_fact(loss, replay_is_of_one_process(replay), "it is of one process only");
	paragraph(out, "Trace    ", "%s", replay->request->trace_path);
	paragraph(out, "Format   ", "%s%s%s", trace_format_names[facts->format],
		  facts->compression ? ", in " : "", facts->compression ? facts->compression : "");
	paragraph(out, "Machine  ", "%s; %u tasks listed",
		  machine->path ? machine->path : "no machine file", machine->tasks->len);
	paragraph(out, "Span     ", "%s", span);
	paragraph(out, "CPUs     ", "%u with a switch%s", evidence->cpus,
		  machine->smt ? ", SMT" : "");
	paragraph(out, "Events   ", "%s", events->str);
	paragraph(out, "Loss     ", "%s", loss->len ? loss->str : "none seen");
}

void inspect_report_table(const struct replay *replay, GString *out)
{
	struct answer answers[ANSWERS];
	struct grid *grid = grid_new();
	uint32_t number = 0;

	write_contents(out, replay);
	roster_report_table(replay->roster, out);
	list_answers(replay, answers);
	for (const struct answer *answer = answers; answer < answers + ANSWERS; answer++) {
		GString *cell = g_string_new(accuracy_names[answer->accuracy]);

		for (guint i = 0, shown = 0; i < replay->notes->len; i++) {
			const struct note *note = &g_array_index(replay->notes, struct note, i);

			shown += !note->is_remark && note->barriers;
			if (explains(note, answer))
				g_string_append_printf(cell, " [%u]", shown);
		}
		if (answer->remedy)
			g_string_append_printf(cell, ": %s", answer->remedy);
		grid_take_left(grid, g_strconcat("  ", answer->question, NULL));
		grid_take_left(grid, g_string_free(cell, FALSE));
		grid_end_line(grid);
	}
	g_string_append(out, "\nWhat it can answer\n");
	grid_finish(grid, out);
	for (guint i = 0; i < replay->notes->len; i++) {
		const struct note *note = &g_array_index(replay->notes, struct note, i);

		if (note->is_remark || !note->barriers)
			continue;
		g_string_append(out, number ? "" : "\n");

		g_autofree char *lead = g_strdup_printf("[%u] ", ++number);

		paragraph(out, lead, "%s", note->text);
	}
}

static void json_answers(struct json *json, const struct replay *replay)
{
	struct answer answers[ANSWERS];

	list_answers(replay, answers);
	json_open_array(json, "answers");
	for (const struct answer *answer = answers; answer < answers + ANSWERS; answer++) {
		json_open_object(json, NULL);
		json_string(json, "question", answer->question);
		json_string(json, "accuracy", accuracy_names[answer->accuracy]);
		json_open_array(json, "reasons");
		for (guint i = 0; i < replay->notes->len; i++)
			if (explains(&g_array_index(replay->notes, struct note, i), answer))
				json_string(json, NULL,
					    g_array_index(replay->notes, struct note, i).text);
		if (answer->remedy)
			json_string(json, NULL, answer->remedy);
		json_close_array(json);
		json_close_object(json);
	}
	json_close_array(json);
}

void inspect_report_json(const struct replay *replay, GString *out)
{
	g_autoptr(GArray) processes = processes_by_name(replay);
	struct json json = { .out = out };

	json_open_object(&json, NULL);
	replay_json_trace(&json, replay);
	json_open_object(&json, "events");
	for (uint32_t kind = 0; kind < EVENT_KINDS; kind++)
		if (event_kind_name(kind))
			json_count(&json, event_kind_name(kind), replay->evidence.events[kind]);
	json_count(&json, "other", replay->facts.other_events);
	json_close_object(&json);
	json_open_array(&json, "processes");
	for (guint i = 0; i < processes->len; i++) {
		json_open_object(&json, NULL);
		json_string(&json, "name",
			    g_array_index(processes, struct named_process, i).name.text);
		json_count(&json, "switches",
			   g_array_index(processes, struct named_process, i).switches);
		json_close_object(&json);
	}
	json_close_array(&json);
	roster_report_json(replay->roster, &json);
	json_answers(&json, replay);
	json_close_object(&json);
}

void inspect_report_csv(const struct replay *replay, GString *out)
{
	g_autoptr(GArray) processes = processes_by_name(replay);

	g_string_append(out, "name,switches\n");
	for (guint i = 0; i < processes->len; i++) {
		csv_text(out, g_array_index(processes, struct named_process, i).name.text);
		csv_count_if(out, true, g_array_index(processes, struct named_process, i).switches);
		csv_end_line(out);
	}
}
