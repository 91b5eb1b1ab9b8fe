/* Tells a line's layout, and puts its columns and its event together. */
#include "sim/trace/text/line.h"

#include "sim/trace/text/scan.h"

struct last_switch {
	int32_t local_tid;
	int32_t prev_pid;
	int32_t next_pid;
	bool is_last_event;
};

static enum line_kind gap(uint64_t cpu, struct event *event)
{
	*event = (struct event){ .kind = EVENT_GAP, .cpu = (uint32_t)MIN(cpu, UINT32_MAX) };
	return LINE_EVENT;
}

static enum line_kind gap_on(const char *cpu_text, struct event *event)
{
	uint64_t cpu;

	return scan_number(cpu_text, &cpu) ? gap(cpu, event) : LINE_DAMAGED;
}

/* Of a line whose columns cannot be read. A line of a call chain has no colon after a name. */
static bool names_needed_event(const char *line, const char *end, const struct trace_facts *facts)
{
	for (const char *colon = line; (colon = scan_for(colon, end, ':')); colon++) {
		const char *name = colon;

		while (name > line && (g_ascii_isalnum(name[-1]) || name[-1] == '_'))
			name--;
		if (event_is_wanted(known_event_named(name, (size_t)(colon - name)), facts))
			return true;
	}
	return g_strstr_len(line, end - line, " sys_prctl") ||
	       g_strstr_len(line, end - line, " sys_seccomp");
}

static bool begins_trace(const char *line)
{
	return STARTS_WITH(line, "# tracer: ") || STARTS_WITH(line, "cpus=") ||
	       STARTS_WITH(line, "# captured on");
}

static enum line_kind parse_remark(struct line_parser *parser, const char *line, const char *end,
				   struct event *event)
{
	struct trace_facts *facts = parser->facts;
	const char *marker = g_strstr_len(line, end - line, "CPU:");
	const char *at = line;
	uint64_t kept;
	uint64_t written;

	if (marker && (g_strstr_len(marker, end - marker, " [LOST") ||
		       g_strstr_len(marker, end - marker, "EVENTS DROPPED]"))) {
		facts->lost_markers++;
		return gap_on(marker + strlen("CPU:"), event);
	}
	if (SKIP(at, "##### CPU ")) {
		facts->overwritten = true;
		return gap_on(at, event);
	}
	if (SKIP(at, "# entries-in-buffer/entries-written: ")) {
		at = scan_number(at, &kept);
		if (at && *at == '/' && scan_number(at + 1, &written) && written > kept)
			facts->overwritten = true;
	}
	if (STARTS_WITH(line, "Processed ") && g_strstr_len(line, end - line, " and lost "))
		facts->lost_markers += !facts->lost_markers;
	if (parser->layout != LAYOUT_UNKNOWN && begins_trace(line)) {
		line_parser_clear(parser);
		*parser = (struct line_parser){ facts, .follows_trace = true };
	}
	if (STARTS_WITH(line, "cpus=") && facts->format == TRACE_FTRACE_TEXT)
		facts->format = TRACE_CMD_REPORT;
	return *line != '#' && names_needed_event(line, end, facts) ? LINE_DAMAGED : LINE_OTHER;
}

enum {
	TOP_INSTANCE = 1
};

/* trace-cmd puts "NAME: " before an instance's lines, and so before the padded name of the task. */
static uint32_t instance_of(const struct line_parser *parser, const char *line)
{
	const uint32_t name_width = parser->layout == LAYOUT_LATENCY ? 8 : NAME_SIZE;
	const char *end = line + parser->dash_column - MIN(parser->dash_column, name_width);
	uint32_t hash = 0;

	if (end - line < 2 || end[-2] != ':')
		return TOP_INSTANCE;
	for (line = scan_spaces(line); line < end; line++)
		hash = hash * 33 + (uint8_t)*line;
	return hash | 1U << 31;
}

/* trace-cmd report --ts-diff puts "(+NS)" or spaces before the event. */
static const char *skip_difference(const char *at, const char *end)
{
	const char *closing = STARTS_WITH(at, "(+") ? scan_for(at, end, ')') : NULL;

	return scan_spaces(closing ? closing + 1 : at);
}

static enum line_kind parse_ftrace(struct line_parser *parser, const char *line, const char *at,
				   const char *end, struct event *event)
{
	const bool bracketed = parser->layout == LAYOUT_FTRACE;
	const bool is_report = parser->facts->format == TRACE_CMD_REPORT;
	enum line_kind kind;

	if (SKIP(at, "sched_switch: ")) {
		/* The payload has the pid, so the first column matters only for its TGID. */
		event->tgid = 0;
		if (bracketed && (line[parser->cpu_column - 2] == ')' || is_report))
			columns_task(parser, line, event);
		kind = payload_switch(at, end, event) ? LINE_EVENT : LINE_DAMAGED;
	} else {
		kind = payload_event(skip_difference(at, end), end, event, parser->facts);
		if (kind == LINE_EVENT && bracketed && !columns_task(parser, line, event))
			return LINE_DAMAGED;
	}
	if (!is_report || kind != LINE_EVENT ||
	    instance_owns(&parser->instances, instance_of(parser, line), event))
		return kind;
	parser->facts->repeated_events++;
	return LINE_OTHER;
}

/* Returns what follows "[PERIOD] [SYSTEM:]". */
static const char *skip_system(const char *at, const char *end)
{
	uint64_t period;
	const char *after = scan_number(at = scan_spaces(at), &period);

	at = after && *after == ' ' ? scan_spaces(after) : at;
	for (after = at;
	     after < end && (g_ascii_isalnum(*after) || *after == '_' || *after == '-');)
		after++;
	return *after == ':' && g_ascii_isalpha(after[1]) ? after + 1 : at;
}

/* Only a switch names its task globally, so any other event is of the task that it left running. */
static void identify(struct line_parser *parser, struct event *event, int32_t pid, int32_t tid)
{
	if (!parser->last_switches)
		parser->last_switches = g_array_new(FALSE, TRUE, sizeof(struct last_switch));
	if (event->cpu >= parser->last_switches->len)
		g_array_set_size(parser->last_switches, event->cpu + 1);

	struct last_switch *last =
		&g_array_index(parser->last_switches, struct last_switch, event->cpu);
	const bool in_switch =
		last->is_last_event && event->kind == EVENT_MM_LOAD && tid == last->local_tid;

	last->is_last_event &= event->kind == EVENT_PROBE;
	if (event->kind == EVENT_SWITCH)
		*last = (struct last_switch){ tid, event->pid, event->next_pid, true };
	else if (tid < 0 || parser->ids.groups)
		event->pid = in_switch ? last->prev_pid : last->next_pid;
	else
		event->pid = tid;
	event->tgid = local_ids_tgid(&parser->ids, event, pid, tid);
}

/*
 * For a line that does not name its task. An mm load could then be the end of a switch or the work
 * of the incoming task, so it is of no use.
 */
static enum line_kind identify_by_switches(struct line_parser *parser, struct event *event)
{
	if (event->kind == EVENT_MM_LOAD) {
		parser->facts->other_events++;
		return LINE_OTHER;
	}
	identify(parser, event, 0, -1);
	return LINE_EVENT;
}

static enum line_kind parse_graph(struct line_parser *parser, const char *at, const char *end,
				  struct event *event)
{
	const bool has_task = event->pid >= 0;
	const enum line_kind kind = payload_event(at, end, event, parser->facts);

	return kind != LINE_EVENT || has_task || event->cpu >= MAX_CPUS
		       ? kind
		       : identify_by_switches(parser, event);
}

static enum line_kind parse_perf(struct line_parser *parser, const char *line, const char *at,
				 const char *end, struct event *event)
{
	const char *name = skip_system(at, end);
	int32_t pid;
	int32_t tid;

	/* The closing totals repeat any markers. */
	if (STARTS_WITH(name, "PERF_RECORD_LOST ") ||
	    (STARTS_WITH(name, "PERF_RECORD_LOST_SAMPLES") && !parser->facts->lost_markers)) {
		parser->facts->lost_markers++;
		return gap(event->cpu, event);
	}

	const enum line_kind kind = payload_event(name, end, event, parser->facts);

	if (kind != LINE_EVENT || event->cpu >= MAX_CPUS)
		return kind;
	if (parser->layout == LAYOUT_PERF_BARE)
		return identify_by_switches(parser, event);
	if (!columns_perf_task(parser, line, &pid, &tid))
		return LINE_DAMAGED;
	identify(parser, event, pid, tid);
	return LINE_EVENT;
}

static bool is_perfs(enum layout layout)
{
	return layout == LAYOUT_PERF || layout == LAYOUT_PERF_BARE;
}

static const char *parse_columns(struct line_parser *parser, const char *line, const char *end,
				 struct event *event)
{
	if (parser->layout == LAYOUT_GRAPH)
		return columns_graph(parser, line, end, event);
	return parser->layout == LAYOUT_LATENCY ? columns_latency(parser, line, end, event)
						: columns_bracketed(parser, line, end, event);
}

static enum line_kind parse_event(struct line_parser *parser, const char *line, const char *at,
				  const char *end, struct event *event)
{
	if (parser->layout == LAYOUT_GRAPH)
		return parse_graph(parser, at, end, event);
	return is_perfs(parser->layout) ? parse_perf(parser, line, at, end, event)
					: parse_ftrace(parser, line, at, end, event);
}

/* A task's name may look like columns, so only an event that can be read in full decides. */
static enum line_kind choose_layout(struct line_parser *parser, const char *line, const char *end,
				    struct event *event)
{
	struct trace_facts *facts = parser->facts;
	const struct trace_facts before = *facts;
	struct trace_facts first_try = before;
	enum line_kind first_kind = LINE_EVENT;

	for (parser->layout = LAYOUT_FTRACE; parser->layout < LAYOUTS; parser->layout++) {
		parser->cpu_column = 0;

		const char *at = parse_columns(parser, line, end, event);
		const enum line_kind kind =
			at ? parse_event(parser, line, at, end, event) : LINE_OTHER;

		if (kind == LINE_EVENT) {
			facts->is_joined |= parser->follows_trace;
			if (is_perfs(parser->layout))
				facts->format = TRACE_PERF_SCRIPT;
			else if (parser->layout != LAYOUT_GRAPH &&
				 instance_of(parser, line) != TOP_INSTANCE &&
				 instance_owns(&parser->instances, instance_of(parser, line),
					       event))
				facts->format = TRACE_CMD_REPORT;
			return kind;
		}
		if (at && first_kind == LINE_EVENT) {
			first_kind = kind;
			first_try = *facts;
		}
		*facts = before;
	}
	parser->layout = LAYOUT_UNKNOWN;
	*facts = first_try;
	return first_kind == LINE_EVENT ? parse_remark(parser, line, end, event) : first_kind;
}

enum line_kind line_parse(struct line_parser *parser, const char *line, const char *end,
			  struct event *event)
{
	/* Where names are not padded, one may begin with a # too. */
	if (*line == '#' && (line[1] == ' ' || parser->layout == LAYOUT_FTRACE))
		return parse_remark(parser, line, end, event);
	if (G_UNLIKELY(parser->layout == LAYOUT_UNKNOWN))
		return choose_layout(parser, line, end, event);

	const char *at = parse_columns(parser, line, end, event);

	if (at)
		return parse_event(parser, line, at, end, event);
	return *line == '\t' ? LINE_OTHER : parse_remark(parser, line, end, event);
}

void line_parser_clear(struct line_parser *parser)
{
	instance_filter_clear(&parser->instances);
	local_ids_clear(&parser->ids);
	g_clear_pointer(&parser->last_switches, g_array_unref);
}
