/*
 * The columns that every event has. A task's name may hold any bytes, so a line is read outwards
 * from the CPU.
 */
#include "sim/trace/text/line.h"
#include "sim/trace/text/scan.h"

/* A padded name and its dash: a bracket beyond them cannot be part of a name. */
enum {
	NAME_COLUMNS = 17,
	MAX_TASK_COLUMNS = 128
};

/* Returns what follows the time. */
static inline const char *parse_clock(struct line_parser *parser, const char *at, uint64_t *time_ns)
{
	static const uint32_t ns_per_unit[] = { 0,     100000000, 10000000, 1000000, 100000,
						10000, 1000,	  100,	    10,	     1 };
	uint64_t whole;
	uint64_t fraction;

	at = scan_number(at, &whole);
	if (!at)
		return NULL;
	if (G_UNLIKELY(*at != '.')) {
		/* ftrace's own latency format: "1234us+: " */
		const bool relative =
			at[0] == 'u' && at[1] == 's' && at[2] != '\n' && whole < INT64_MAX / 1000;

		at += relative ? strlen("us+") : 0;
		if (!STARTS_WITH(at, ": "))
			return NULL;
		parser->facts->unitless_clock |= !relative;
		*time_ns = relative ? whole * 1000 : whole;
		return at;
	}

	const char *after = scan_number(at + 1, &fraction);

	if (!after || (size_t)(after - at) > G_N_ELEMENTS(ns_per_unit) ||
	    whole >= INT64_MAX / 1000000000)
		return NULL;
	*time_ns = whole * 1000000000 + fraction * ns_per_unit[after - at - 1];
	return after;
}

/* Returns what follows "TIME: ". */
static inline const char *parse_time(struct line_parser *parser, const char *at, uint64_t *time_ns)
{
	at = parse_clock(parser, at, time_ns);
	return at && SKIP(at, ": ") ? at : NULL;
}

static inline const char *parse_flags(const char *at, const char *end, struct event *event)
{
	event->in_interrupt = false;
	if (*at == ' ' || g_ascii_isdigit(*at))
		return at;
	event->in_interrupt = at[2] == 'h' || at[2] == 'H';
	at = scan_for(at, end, ' ');
	return at ? at : end;
}

/* As trace-cmd report -R has them in version 3.4. */
static const char *parse_raw_flags(const char *at, struct event *event)
{
	char *after = (char *)at;

	event->in_interrupt =
		g_ascii_isxdigit(*at) && (g_ascii_strtoull(at, &after, 16) & TRACE_FLAG_HARDIRQ);
	return after;
}

/* From "[CPU]" to the event's name. */
static inline const char *parse_from_bracket(struct line_parser *parser, const char *bracket,
					     const char *end, struct event *event)
{
	uint64_t cpu;
	const char *at = *bracket == '[' ? scan_number(bracket + 1, &cpu) : NULL;

	if (!at)
		return NULL;
	if (G_LIKELY(SKIP(at, "] ")))
		at = parse_flags(at, end, event);
	else if (SKIP(at, "]-0x"))
		at = parse_raw_flags(at, event);
	else if (*at == ']' && g_ascii_isdigit(at[1])) /* trace-cmd report --raw-ts */
		at = parse_flags(at + 1, end, event);
	else
		return NULL;
	event->cpu = (uint32_t)MIN(cpu, UINT32_MAX);
	return parse_time(parser, scan_spaces(at), &event->time_ns);
}

/* Reads the number that ends at or before `*at`, and leaves `*at` on the byte before it. */
static bool number_before(const char *line, const char **at, int32_t *number)
{
	while (*at > line && **at == ' ')
		(*at)--;
	while (*at > line && g_ascii_isdigit(**at))
		(*at)--;
	return scan_pid(*at + !g_ascii_isdigit(**at), number) != NULL;
}

bool columns_task(struct line_parser *parser, const char *line, struct event *event)
{
	const char *at = line + parser->cpu_column - 2;

	event->tgid = 0;
	if (*at == ')') {
		at--;
		if (!number_before(line, &at, &event->tgid))
			event->tgid = 0;
		while (at > line && *at != '(')
			at--;
		at -= at > line;
	}
	if (!number_before(line, &at, &event->pid))
		return false;
	parser->dash_column = (uint32_t)(at - line);
	return *at == '-';
}

static bool signed_before(const char *line, const char **at, int32_t *number)
{
	if (!number_before(line, at, number))
		return false;
	if (**at == '-' && *number == 1) {
		*number = -*number;
		*at -= *at > line;
	}
	return true;
}

bool columns_perf_task(const struct line_parser *parser, const char *line, int32_t *pid,
		       int32_t *tid)
{
	const char *at = line + parser->cpu_column - 2;

	*pid = 0;
	if (!signed_before(line, &at, tid))
		return false;
	if (*at == '/' && at-- > line && !signed_before(line, &at, pid))
		return false;
	/* Without the column of names, a long id begins the line. */
	return *at == ' ' || (at == line && (g_ascii_isdigit(*at) || *at == '-'));
}

static const char *search(struct line_parser *parser, const char *line, const char *from,
			  const char *end, struct event *event)
{
	const char *limit = MIN(end, line + MAX_TASK_COLUMNS);
	int32_t pid;
	int32_t tid;

	for (const char *at = from; (at = scan_for(at, limit, '[')); at++) {
		parser->cpu_column = (uint32_t)(at - line);

		const bool has_task =
			parser->layout == LAYOUT_PERF_BARE ||
			(at[-1] == ' ' && (parser->layout == LAYOUT_PERF
						   ? columns_perf_task(parser, line, &pid, &tid)
						   : columns_task(parser, line, event)));
		const char *name = has_task ? parse_from_bracket(parser, at, end, event) : NULL;

		if (name)
			return name;
	}
	return NULL;
}

const char *columns_bracketed(struct line_parser *parser, const char *line, const char *end,
			      struct event *event)
{
	enum {
		SHORTEST_TASK = sizeof("0 ") - 1
	};
	const char *name = NULL;

	if (parser->cpu_column >= NAME_COLUMNS && parser->cpu_column < end - line)
		name = parse_from_bracket(parser, line + parser->cpu_column, end, event);
	if (!name)
		name = search(parser, line, line + NAME_COLUMNS, end, event);
	return name ? name
		    : search(parser, line,
			     line + (parser->layout == LAYOUT_PERF_BARE ? 0 : SHORTEST_TASK), end,
			     event);
}

const char *columns_latency(struct line_parser *parser, const char *line, const char *end,
			    struct event *event)
{
	const char *limit = MIN(end, line + MAX_TASK_COLUMNS);
	uint64_t cpu;

	for (const char *dash = line; (dash = scan_for(dash, limit, '-')); dash++) {
		const char *at = scan_pid(dash + 1, &event->pid);

		at = at && *at == ' ' ? scan_number(scan_spaces(at), &cpu) : NULL;
		at = at && *at != ' ' ? parse_time(parser, scan_spaces(parse_flags(at, end, event)),
						   &event->time_ns)
				      : NULL;
		if (at) {
			event->cpu = (uint32_t)MIN(cpu, UINT32_MAX);
			event->tgid = 0;
			parser->dash_column = (uint32_t)(dash - line);
			return at;
		}
	}
	return NULL;
}

/* "NAME-PID |", from its last dash that fits. */
static int32_t graph_task(const char *at, const char *end)
{
	int32_t found = -1;

	for (int32_t pid; (at = scan_for(at, end, '-')); at++) {
		const char *after = scan_pid(at + 1, &pid);

		if (after && *scan_spaces(after) == '|')
			found = pid;
	}
	return found;
}

const char *columns_graph(struct line_parser *parser, const char *line, const char *end,
			  struct event *event)
{
	const char *at = parse_clock(parser, scan_spaces(line), &event->time_ns);
	uint64_t cpu;

	at = at && SKIP(at, " |") ? scan_number(scan_spaces(at), &cpu) : NULL;

	const char *comment = at && *at == ')' ? g_strstr_len(at, end - at, "/* ") : NULL;

	if (!comment)
		return NULL;
	event->cpu = (uint32_t)MIN(cpu, UINT32_MAX);
	event->pid = graph_task(at, comment);
	event->tgid = 0;
	event->in_interrupt = false;
	return comment + strlen("/* ");
}
