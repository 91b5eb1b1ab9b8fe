/* Cuts text into lines. */
#include <inttypes.h>

#include "sim/trace/foreign.h"
#include "sim/trace/source.h"
#include "sim/trace/text/html.h"
#include "sim/trace/text/line.h"
#include "sim/trace/text/scan.h"

/* Small enough to stay in the L2 cache between the read and the parse. Also the longest line. */
enum {
	BUFFER_SIZE = 128 << 10,
	LONGEST_TAG = 128
};

struct text_source {
	struct source source;
	struct input *input;
	struct line_parser parser;
	uint64_t lines;
	bool is_html;
	struct html_page page;
	bool at_end;
	char *next; /* the first byte not parsed */
	char *end;
	char buffer[BUFFER_SIZE + 1 + SCAN_PADDING];
};

/* Moves the unfinished line to the front, and reads on until the buffer is full. */
static bool refill(struct text_source *text, GError **error)
{
	size_t kept = (size_t)(text->end - text->next);
	const char *limit = text->buffer + BUFFER_SIZE;

	if (kept == BUFFER_SIZE && !text->is_html)
		return fail(error,
			    "%s:%" PRIu64 ": a line longer than %d KiB; expected " SUPPORTED_TRACES,
			    input_name(text->input), text->lines + 1, BUFFER_SIZE >> 10);
	/* Such a line of a page is script or JSON. Its tags count, and its rest becomes a comment.
	 */
	if (kept == BUFFER_SIZE) {
		const char *line = text->next;
		char *end = text->end - LONGEST_TAG;

		while (end < text->end && *end != '<')
			end++;
		text->next = end - 2;
		*text->end = '\n';

		char *const rest = end;
		const char first = *rest;

		html_trace_line(&text->page, &line, &end);
		*rest = first;
		memcpy(text->next, (const char[]){ '#', ' ' }, 2);
		kept = (size_t)(text->end - text->next);
	}
	memmove(text->buffer, text->next, kept);
	text->next = text->buffer;
	text->end = text->buffer + kept;
	while (!text->at_end && text->end < limit) {
		const gssize count =
			input_read(text->input, text->end, (size_t)(limit - text->end), error);

		if (count < 0)
			return false;
		text->end += count;
		text->at_end = count == 0;
	}
	return true;
}

static enum line_kind parse(struct text_source *text, const char *line, char *end,
			    struct event *event)
{
	if (text->is_html && !html_trace_line(&text->page, &line, &end))
		return LINE_OTHER;
	return line_parse(&text->parser, line, end, event);
}

static size_t parse_lines(struct text_source *text, struct event *events, size_t room)
{
	char *newline;
	size_t count = 0;

	while (count < room &&
	       (newline = memchr(text->next, '\n', (size_t)(text->end - text->next)))) {
		const enum line_kind kind = parse(text, text->next, newline, &events[count]);

		text->next = newline + 1;
		text->lines++;
		text->parser.facts->damaged_lines += kind == LINE_DAMAGED;
		count += kind == LINE_EVENT;
	}
	return count;
}

/* Of a last line without a newline, only a switch can prove that its fields are whole. */
static gssize finish(struct text_source *text, struct event *event)
{
	const char *line = text->next;

	text->next = text->end;
	*text->end = '\n';

	const bool is_switch = line < text->end &&
			       parse(text, line, text->end, event) == LINE_EVENT &&
			       event->kind == EVENT_SWITCH;

	text->parser.facts->cut_short |= text->is_html ? !text->page.has_ended : line < text->end;
	return is_switch;
}

static gssize read_events(struct source *source, struct event *events, size_t room, GError **error)
{
	struct text_source *text = (struct text_source *)source;

	for (;;) {
		const size_t count = parse_lines(text, events, room);

		if (count)
			return (gssize)count;
		if (text->at_end)
			return finish(text, events);
		if (!refill(text, error))
			return -1;
	}
}

static void close_source(struct source *source)
{
	line_parser_clear(&((struct text_source *)source)->parser);
	g_free(source);
}

struct source *text_source_open(struct input *input, struct trace_facts *facts, GError **error)
{
	struct text_source *text = g_new0(struct text_source, 1);
	size_t size;

	text->source = (struct source){ read_events, close_source };
	text->input = input;
	text->parser.facts = facts;
	text->is_html = html_is_page(input_head(input, &size));
	text->next = text->end = text->buffer;
	facts->format = text->is_html ? TRACE_SYSTRACE_HTML : TRACE_FTRACE_TEXT;
	if (!refill(text, error)) {
		close_source(&text->source);
		return NULL;
	}
	(void)SKIP(text->next, "\xef\xbb\xbf");
	return &text->source;
}
