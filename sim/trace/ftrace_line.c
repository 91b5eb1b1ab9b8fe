/*
 * The columns that every event has:
 *
 *     NAME-PID [(TGID)] [CPU] [FLAGS] TIME: EVENT
 *
 * NAME may hold any bytes, so the line is read outwards from the CPU column.
 */
#include "sim/trace/ftrace_line.h"

#include "sim/trace/scan.h"

/* A padded NAME and its dash: a bracket beyond them cannot be part of a name. */
enum {
	NAME_COLUMNS = 17,
	MAX_TASK_COLUMNS = 80
};

static const char *skip_spaces(const char *at)
{
	while (*at == ' ')
		at++;
	return at;
}

/* Returns what follows "TIME: ". */
static const char *parse_time(struct ftrace_parser *parser, const char *at, uint64_t *time_ns)
{
	static const uint32_t ns_per_unit[] = { 0,     100000000, 10000000, 1000000, 100000,
						10000, 1000,	  100,	    10,	     1 };
	uint64_t whole;
	uint64_t fraction;

	at = scan_number(at, &whole);
	if (!at)
		return NULL;
	if (SKIP(at, ": ")) {
		parser->facts.unitless_clock = true;
		*time_ns = whole;
		return at;
	}

	const char *after = *at == '.' ? scan_number(at + 1, &fraction) : NULL;

	if (!after || (size_t)(after - at) > G_N_ELEMENTS(ns_per_unit) ||
	    whole >= INT64_MAX / 1000000000)
		return NULL;
	*time_ns = whole * 1000000000 + fraction * ns_per_unit[after - at - 1];
	return SKIP(after, ": ") ? after : NULL;
}

/* From "[CPU]" to the event's name, which it returns. */
static const char *parse_columns(struct ftrace_parser *parser, const char *bracket, const char *end,
				 struct event *event)
{
	uint64_t cpu;
	const char *at = *bracket == '[' ? scan_number(bracket + 1, &cpu) : NULL;

	if (!at || !SKIP(at, "] "))
		return NULL;
	event->cpu = (uint32_t)MIN(cpu, UINT32_MAX);
	event->in_interrupt = false;
	if (*at != ' ' && !g_ascii_isdigit(*at)) {
		event->in_interrupt = at[2] == 'h' || at[2] == 'H';
		while (at < end && *at != ' ')
			at++;
	}
	return parse_time(parser, skip_spaces(at), &event->time_ns);
}

/* Reads the number that ends at or before `*at`, and leaves `*at` on the byte before it. */
static bool number_before(const char *line, const char **at, int32_t *number)
{
	while (*at > line && **at == ' ')
		(*at)--;
	while (*at > line && g_ascii_isdigit(**at))
		(*at)--;
	return scan_pid(*at + 1, number) != NULL;
}

static bool parse_task(const char *line, const char *bracket, struct event *event)
{
	const char *at = bracket - 2;

	event->tgid = 0;
	if (*at == ')') {
		at--;
		if (!number_before(line, &at, &event->tgid))
			event->tgid = 0;
		while (at > line && *at != '(')
			at--;
		at -= at > line;
	}
	return number_before(line, &at, &event->pid) && *at == '-';
}

static const char *search_columns(struct ftrace_parser *parser, const char *line, const char *from,
				  const char *end, struct event *event)
{
	const char *limit = MIN(end, line + MAX_TASK_COLUMNS);

	for (const char *at = from; (at = scan_for(at, limit, '[')); at++) {
		const char *name = at[-1] == ' ' && parse_task(line, at, event)
					   ? parse_columns(parser, at, end, event)
					   : NULL;

		if (name) {
			parser->cpu_column = (uint32_t)(at - line);
			return name;
		}
	}
	return NULL;
}

static const char *find_event_name(struct ftrace_parser *parser, const char *line, const char *end,
				   struct event *event)
{
	enum {
		SHORTEST_TASK = sizeof("-0 ")
	};
	const char *name = NULL;

	if (parser->cpu_column >= NAME_COLUMNS && parser->cpu_column < end - line)
		name = parse_columns(parser, line + parser->cpu_column, end, event);
	if (!name)
		name = search_columns(parser, line, line + NAME_COLUMNS, end, event);
	return name ? name : search_columns(parser, line, line + SHORTEST_TASK, end, event);
}

static enum line_kind gap(const char *cpu_text, struct event *event)
{
	uint64_t cpu;

	if (!scan_number(cpu_text, &cpu))
		return LINE_DAMAGED;
	*event = (struct event){ .kind = EVENT_GAP, .cpu = (uint32_t)MIN(cpu, UINT32_MAX) };
	return LINE_EVENT;
}

/* Of a line whose columns cannot be read. */
static bool names_needed_event(const char *line, const char *end)
{
	static const char *const names[] = {
		" sched_switch: ",	 " task_newtask: ",	  " task_rename: ",
		" sched_process_fork: ", " sched_process_exec: ", " sched_process_exit: ",
		" tlb_flush: ",		 " sys_prctl(",		  " sys_prctl -> ",
		" sys_seccomp(",	 " sys_seccomp -> ",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (g_strstr_len(line, end - line, names[i]))
			return true;
	return false;
}

static enum line_kind parse_remark(struct trace_facts *facts, const char *line, const char *end,
				   struct event *event)
{
	const char *at = line;
	uint64_t kept;
	uint64_t written;

	if (SKIP(at, "CPU:") && g_strstr_len(at, end - at, " [LOST")) {
		facts->lost_markers++;
		return gap(at, event);
	}
	if (SKIP(at, "##### CPU ")) {
		facts->overwritten = true;
		return gap(at, event);
	}
	if (SKIP(at, "# entries-in-buffer/entries-written: ")) {
		at = scan_number(at, &kept);
		if (at && *at == '/' && scan_number(at + 1, &written) && written > kept)
			facts->overwritten = true;
	}
	return *line != '#' && names_needed_event(line, end) ? LINE_DAMAGED : LINE_OTHER;
}

enum line_kind ftrace_parse_line(struct ftrace_parser *parser, const char *line, const char *end,
				 struct event *event)
{
	const char *at = *line == '#' ? NULL : find_event_name(parser, line, end, event);

	if (!at)
		return parse_remark(&parser->facts, line, end, event);

	const char *bracket = line + parser->cpu_column;

	if (SKIP(at, "sched_switch: ")) {
		/* The payload has the pid, so the first column matters only for its TGID. */
		event->tgid = 0;
		if (bracket[-2] == ')')
			parse_task(line, bracket, event);
		return ftrace_parse_switch(at, end, event) ? LINE_EVENT : LINE_DAMAGED;
	}

	const enum line_kind kind = ftrace_parse_other(at, end, event, &parser->facts);

	return kind != LINE_EVENT || parse_task(line, bracket, event) ? kind : LINE_DAMAGED;
}
