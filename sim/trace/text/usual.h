/*
 * A short cut for the usual line: a switch as the kernel prints it, in the same columns as the last
 * one. It is checked sixteen bytes at a time, which takes a third of the time of reading it field
 * by field. Whatever differs in any way is left to line_parse(), and that teaches the columns.
 */
#pragma once

#include "sim/trace/text/line.h"

enum {
	USUAL_COLUMNS = 96 /* up to the outgoing task's name */
};

/* It starts zeroed. */
struct usual_line {
	uint8_t least[USUAL_COLUMNS]; /* the range of each column's byte */
	uint8_t span[USUAL_COLUMNS];
	uint32_t name_column; /* 0 if nothing has been learnt */
	uint32_t cpu_column;
	uint32_t digits_column; /* the time's last digits; those before them are fixed */
	uint32_t digits;
	uint32_t ns_per_digit;
	uint64_t fixed_ns;
	bool has_tgid;
};

/* From a line that line_parse() has just read as the switch `event`. */
void usual_learn(struct usual_line *usual, const struct line_parser *parser, const char *line,
		 const struct event *event);

/*
 * Reads usual lines from `*next` on, and moves that past them. Returns how many. A zero byte must
 * end the text, and SCAN_PADDING bytes follow it.
 */
size_t usual_read(const struct usual_line *usual, struct line_parser *parser, char **next,
		  struct event *events, size_t room);
