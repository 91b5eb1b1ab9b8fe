/* One line of ftrace text, as /sys/kernel/tracing/trace prints it. */
#pragma once

#include "sim/trace/event.h"

enum line_kind {
	LINE_EVENT,
	LINE_OTHER,   /* a comment, or an event that plays no part */
	LINE_DAMAGED, /* an event that plays a part and cannot be read */
};

struct ftrace_parser {
	struct trace_facts facts;
	/* Columns seldom move, so the previous line says where to look first. */
	uint32_t cpu_column;
};

/* `end` points at the newline, which SCAN_PADDING readable bytes must follow. */
enum line_kind ftrace_parse_line(struct ftrace_parser *parser, const char *line, const char *end,
				 struct event *event);

/* What follows "NAME: " or "NAME(" in an event's line. Returns false if it is damaged. */
bool ftrace_parse_switch(const char *at, const char *end, struct event *event);
enum line_kind ftrace_parse_other(const char *at, const char *end, struct event *event,
				  struct trace_facts *facts);

/* Idle, hotplug, kernel entries, KVM and the JIT. */
enum line_kind ftrace_parse_machine(const char *at, const char *end, struct event *event);
