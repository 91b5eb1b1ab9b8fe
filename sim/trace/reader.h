/* Reads a trace, whatever its format, as a stream of events. Each CPU's come in their own order. */
#pragma once

#include "sim/base/error.h"
#include "sim/trace/event.h"
#include "sim/trace/input.h"

struct reader;

/* The format goes by content, never by name. */
struct reader *reader_open(const struct origin *origin, GError **error);
void reader_close(struct reader *reader);

/* Before the first read: wake-ups are to be among the events. */
void reader_want_wakeups(struct reader *reader);

/* Stores up to `room` events. Returns how many, 0 at the end, or -1. */
gssize reader_read(struct reader *reader, struct event *events, size_t room, GError **error);

/* Its machine, kernel, tasks and cores are known from the start, and all else only at the end. */
const struct trace_facts *reader_facts(const struct reader *reader);

/* At the end, and if its origin asked for it: the file's SHA-256. */
char *reader_hash(struct reader *reader);

/* From 0 to 1; less than 0 if the size is unknown. */
double reader_progress(const struct reader *reader);
