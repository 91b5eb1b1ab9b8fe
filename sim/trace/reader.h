/* Reads a trace file as a stream of events, in the file's order. */
#pragma once

#include "sim/base/error.h"
#include "sim/trace/event.h"

struct reader;

struct reader *reader_open(const char *path, GError **error);
void reader_close(struct reader *reader);

/* Stores up to `room` events. Returns how many, 0 at the end, or -1. */
gssize reader_read(struct reader *reader, struct event *events, size_t room, GError **error);

const struct trace_facts *reader_facts(const struct reader *reader);
