#include "sim/trace/reader.h"

#include <inttypes.h>

#include "sim/trace/foreign.h"
#include "sim/trace/ftrace_line.h"
#include "sim/trace/input.h"
#include "sim/trace/scan.h"

/* Small enough to stay in the L2 cache between the read and the parse. Also the longest line. */
enum {
	BUFFER_SIZE = 128 << 10
};

struct reader {
	struct input *input;
	struct ftrace_parser parser;
	uint64_t lines;
	bool has_switch;
	bool at_end;
	const char *next; /* the first byte not parsed */
	char *end;
	char buffer[BUFFER_SIZE + 1 + SCAN_PADDING];
};

/* Moves the unfinished line to the front, and reads on until the buffer is full. */
static bool refill(struct reader *reader, GError **error)
{
	const size_t kept = (size_t)(reader->end - reader->next);
	const char *limit = reader->buffer + BUFFER_SIZE;

	if (kept == BUFFER_SIZE)
		return fail(error,
			    "%s:%" PRIu64 ": a line longer than %d KiB; expected " SUPPORTED_TRACES,
			    input_name(reader->input), reader->lines + 1, BUFFER_SIZE >> 10);
	memmove(reader->buffer, reader->next, kept);
	reader->next = reader->buffer;
	reader->end = reader->buffer + kept;
	while (!reader->at_end && reader->end < limit) {
		const gssize count = input_read(reader->input, reader->end,
						(size_t)(limit - reader->end), error);

		if (count < 0)
			return false;
		reader->end += count;
		reader->at_end = count == 0;
	}
	return true;
}

static bool check_head(struct reader *reader, GError **error)
{
	const char *name = input_name(reader->input);

	if (reader->end == reader->buffer)
		return fail(error, "%s is %s; expected " SUPPORTED_TRACES, name,
			    input_was_cut(reader->input) ? "zstd data that is cut short" : "empty");
	(void)SKIP(reader->next, "\xef\xbb\xbf");
	return refuse_foreign(name, reader->next, (size_t)(reader->end - reader->next), error);
}

struct reader *reader_open(const char *path, GError **error)
{
	struct reader *reader = g_new0(struct reader, 1);

	reader->next = reader->end = reader->buffer;
	reader->input = input_open(path, error);
	if (reader->input && refill(reader, error) && check_head(reader, error))
		return reader;
	reader_close(reader);
	return NULL;
}

void reader_close(struct reader *reader)
{
	if (!reader)
		return;
	input_close(reader->input);
	g_free(reader);
}

static size_t parse_lines(struct reader *reader, struct event *events, size_t room)
{
	const char *newline;
	size_t count = 0;

	while (count < room &&
	       (newline = memchr(reader->next, '\n', (size_t)(reader->end - reader->next)))) {
		const enum line_kind kind =
			ftrace_parse_line(&reader->parser, reader->next, newline, &events[count]);

		reader->next = newline + 1;
		reader->lines++;
		reader->parser.facts.damaged_lines += kind == LINE_DAMAGED;
		if (kind == LINE_EVENT)
			reader->has_switch |= events[count++].kind == EVENT_SWITCH;
	}
	return count;
}

/* Of a last line without a newline, only a switch can prove that its fields are whole. */
static gssize finish(struct reader *reader, struct event *event, GError **error)
{
	const char *line = reader->next;

	reader->parser.facts.cut_short |= line < reader->end || input_was_cut(reader->input);
	reader->next = reader->end;
	*reader->end = '\n';
	if (line < reader->end &&
	    ftrace_parse_line(&reader->parser, line, reader->end, event) == LINE_EVENT &&
	    event->kind == EVENT_SWITCH) {
		reader->has_switch = true;
		return 1;
	}
	if (reader->has_switch)
		return 0;
	fail(error, "%s has no readable sched_switch event; expected " SUPPORTED_TRACES,
	     input_name(reader->input));
	return -1;
}

gssize reader_read(struct reader *reader, struct event *events, size_t room, GError **error)
{
	for (;;) {
		const size_t count = parse_lines(reader, events, room);

		if (count)
			return (gssize)count;
		if (reader->at_end)
			return finish(reader, events, error);
		if (!refill(reader, error))
			return -1;
	}
}

const struct trace_facts *reader_facts(const struct reader *reader)
{
	return &reader->parser.facts;
}
