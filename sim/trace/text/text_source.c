/* Cuts text into lines. */
#include <inttypes.h>

#include "sim/trace/foreign.h"
#include "sim/trace/source.h"
#include "sim/trace/text/html.h"
#include "sim/trace/text/line.h"
#include "sim/trace/text/scan.h"
#include "sim/trace/text/usual.h"

/* Small enough to stay in the L2 cache between the read and the parse. Also the longest line. */
enum {
	BUFFER_SIZE = 128 << 10,
	LONGEST_TAG = 128
};

struct text_source {
	struct source source;
	struct input *input;
	struct line_parser parser;
	struct usual_line usual;
	uint64_t lines;
	bool is_html;
	struct html_page page;
	char *first_switch; /* its line, readable or not; NULL until there is one */
	bool skips_line;    /* the rest of one that had zeros in it */
	bool at_end;
	char *next; /* the first byte not parsed */
	char *end;
	char buffer[BUFFER_SIZE + 1 + SCAN_PADDING];
};

/* The first whole line that holds `part` and is no comment, or NULL. */
static char *line_with(const char *lines, const char *part)
{
	for (const char *end = lines, *found; (found = strstr(end, part));) {
		const char *start = g_strrstr_len(lines, found - lines, "\n");

		start = start ? start + 1 : lines;
		if (!(end = strchr(found, '\n')))
			break;
		if (*start != '#')
			return g_strndup(start, (size_t)(end - start));
	}
	return NULL;
}

/*
 * traceconv prints every number in decimal, where the kernel has some in hexadecimal. Its header
 * is always the same, and its switches show interrupts as on, which no kernel's do.
 */
static void look_for_switch(struct text_source *text)
{
	struct trace_facts *facts = text->parser.facts;
	char *line = line_with(text->buffer, "sched_switch:");

	text->first_switch = line = line ? line : line_with(text->buffer, " ==> ");
	facts->is_converted |=
		strstr(text->buffer, "entries-written: 30624/30624   #P:4") ||
		(line && g_regex_match_simple(
				 "\\) \\[\\d{3,}\\] \\.{4} \\d+\\.\\d{6}: sched_switch: ", line,
				 G_REGEX_RAW, 0));
}

/* In the comments of perf script --header. NULL if there is none. */
static char *word_after(const char *lines, const char *key)
{
	const char *found = strstr(lines, key);

	return found ? g_strndup(found + strlen(key), strcspn(found + strlen(key), " \r\n")) : NULL;
}

static void look_for_kernel(struct text_source *text)
{
	g_autofree char *release = word_after(text->buffer, "\n# os release : ");
	g_autofree char *architecture = word_after(text->buffer, "\n# arch : ");

	facts_name_kernel(text->parser.facts, release, architecture);
}

/* Moves the unfinished line to the front, and reads on until the buffer is full. */
static bool refill(struct text_source *text, GError **error)
{
	size_t kept = (size_t)(text->end - text->next);
	const char *limit = text->buffer + BUFFER_SIZE;

	if (kept == BUFFER_SIZE && !text->is_html)
		return fail(error,
			    "%s:%" PRIu64 ": a line longer than %d KiB; expected " SUPPORTED_TRACES,
			    input_name(text->input), text->lines + 1, BUFFER_SIZE >> 10);
	/*
	 * Such a line of a page is script or JSON. Its tags count, and its rest becomes a comment.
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
	*text->end = '\0';
	if (!text->first_switch)
		look_for_switch(text);
	return true;
}

static enum line_kind parse(struct text_source *text, const char *line, char *end,
			    struct event *event)
{
	if (text->is_html && !html_trace_line(&text->page, &line, &end))
		return LINE_OTHER;
	return line_parse(&text->parser, line, end, event);
}

/* No tool writes a zero byte, so it stands where a part of the file has been wiped out. */
static void skip_zeros(struct text_source *text, char *zero)
{
	text->parser.facts->damaged_lines += !text->skips_line;
	text->skips_line = true;
	for (text->next = zero; text->next < text->end && !*text->next;)
		text->next++;
}

/* Returns whether the line, which ends at `end`, has given an event. */
static bool parse_line(struct text_source *text, char *end, struct event *event)
{
	const enum line_kind kind =
		G_UNLIKELY(text->skips_line) ? LINE_OTHER : parse(text, text->next, end, event);

	if (kind == LINE_EVENT && event->kind == EVENT_SWITCH)
		usual_learn(&text->usual, &text->parser, text->next, event);
	text->skips_line = false;
	text->next = end + 1;
	text->lines++;
	text->parser.facts->damaged_lines += kind == LINE_DAMAGED;
	return kind == LINE_EVENT;
}

static size_t parse_lines(struct text_source *text, struct event *events, size_t room)
{
	size_t count = 0;

	for (;;) {
		const size_t usual = text->skips_line
					     ? 0
					     : usual_read(&text->usual, &text->parser, &text->next,
							  &events[count], room - count);
		char *end = strchrnul(text->next, '\n');

		count += usual;
		text->lines += usual;
		if (count == room || end == text->end)
			return count;
		if (G_LIKELY(*end))
			count += parse_line(text, end, &events[count]);
		else
			skip_zeros(text, end);
	}
}

/* Of a last line without a newline, only a switch can prove that its fields are whole. */
static gssize finish(struct text_source *text, struct event *event)
{
	const char *line = text->next;

	text->next = text->end;
	*text->end = '\n';

	const bool is_switch = line < text->end && !text->skips_line &&
			       parse(text, line, text->end, event) == LINE_EVENT &&
			       event->kind == EVENT_SWITCH;

	text->parser.facts->cut_short |= text->is_html ? !text->page.has_ended : line < text->end;
	*text->end = '\0';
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

static bool diagnose(const struct source *source, GError **error)
{
	const struct text_source *text = (const struct text_source *)source;

	return !text->first_switch || text->is_html ||
	       refuse_layout(input_name(text->input), text->first_switch, error);
}

static void close_source(struct source *source)
{
	struct text_source *text = (struct text_source *)source;

	line_parser_clear(&text->parser);
	g_free(text->first_switch);
	g_free(text);
}

struct source *text_source_open(struct input *input, struct trace_facts *facts, GError **error)
{
	struct text_source *text = g_new0(struct text_source, 1);
	size_t size;

	text->source = (struct source){ read_events, close_source, diagnose };
	text->input = input;
	text->parser.facts = facts;
	text->is_html = html_is_page(input_head(input, &size));
	text->next = text->end = text->buffer;
	facts->format = text->is_html ? TRACE_SYSTRACE_HTML : TRACE_FTRACE_TEXT;
	if (!refill(text, error)) {
		close_source(&text->source);
		return NULL;
	}
	look_for_kernel(text);
	(void)SKIP(text->next, "\xef\xbb\xbf");
	return &text->source;
}
