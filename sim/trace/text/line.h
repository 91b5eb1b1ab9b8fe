/* One line of a trace in text, as ftrace, atrace, trace-cmd or perf prints it. */
#pragma once

#include "sim/trace/catalogue.h"
#include "sim/trace/local_ids.h"

enum line_kind {
	LINE_EVENT,
	LINE_OTHER,   /* a comment, or an event that plays no part */
	LINE_DAMAGED, /* an event that plays a part and cannot be read */
};

/* The columns before an event's name. The first event of a file decides. */
enum layout {
	LAYOUT_UNKNOWN,
	LAYOUT_FTRACE,	/* NAME-PID [(TGID)] [CPU] [FLAGS] TIME: EVENT */
	LAYOUT_LATENCY, /* NAME-PID CPUFLAGS TIME: EVENT */
	LAYOUT_PERF,	/* NAME [PID/]TID [CPU] TIME: [PERIOD] SYSTEM:EVENT */
	LAYOUT_GRAPH,	/* TIME | CPU) [NAME-PID |] [FLAGS |] [DURATION |] and EVENT as a comment */
	LAYOUT_PERF_BARE, /* [NAME] [CPU] TIME: [PERIOD] SYSTEM:EVENT */
	LAYOUTS,
};

struct line_parser {
	struct trace_facts *facts;
	enum layout layout;
	uint32_t cpu_column;  /* columns seldom move, so the last line says where to look first */
	uint32_t dash_column; /* before the pid that was last read */
	struct instance_filter instances;
	struct local_ids ids;
	GArray *last_switches; /* by CPU, where the columns lack the kernel's pid */
	bool follows_trace;    /* a header has come after some event */
};

/* `end` points at the newline, which SCAN_PADDING readable bytes must follow. */
enum line_kind line_parse(struct line_parser *parser, const char *line, const char *end,
			  struct event *event);
void line_parser_clear(struct line_parser *parser);

/* columns.c: each fills in the CPU and the time, and returns what follows them or NULL. */
const char *columns_bracketed(struct line_parser *parser, const char *line, const char *end,
			      struct event *event);
const char *columns_latency(struct line_parser *parser, const char *line, const char *end,
			    struct event *event);

/* Also fills in the pid, which is -1 if that column is off. */
const char *columns_graph(struct line_parser *parser, const char *line, const char *end,
			  struct event *event);

/* The task before the CPU column that columns_bracketed() has found. */
bool columns_task(struct line_parser *parser, const char *line, struct event *event);
bool columns_perf_task(const struct line_parser *parser, const char *line, int32_t *pid,
		       int32_t *tid);

/* The plug-in has the letters of an old kernel, whose x is a parked thread on a new one. */
static inline void state_from_letter(char letter, struct event *event)
{
	event->prev_is_dead = (letter == 'X') | (letter == 'Z') | (letter == 'x');
	event->or_parked = letter == 'x';
	event->prev_sleeps = letter != 'R';
}

/* switch.c: what follows "sched_switch:". Returns false if it is damaged. */
bool payload_switch(const char *at, const char *end, struct event *event);

/* payload.c: any event, from its name on. */
enum line_kind payload_event(const char *at, const char *end, struct event *event,
			     struct trace_facts *facts);
