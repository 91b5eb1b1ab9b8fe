/* Recognises trace formats that cannot be read, so that they are refused by name. */
#pragma once

#include "sim/base/error.h"

#define SUPPORTED_TRACES "a scheduler trace from ftrace, trace-cmd, perf, Perfetto or atrace"

/* Looks at the first bytes of a file, after any decompression. */
bool refuse_foreign(const char *name, const char *head, size_t length, GError **error);

/* Always fails: no switch of a text could be read, and `line` is the first. */
bool refuse_layout(const char *name, const char *line, GError **error);
