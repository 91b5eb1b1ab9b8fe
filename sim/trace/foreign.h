/* Recognises trace formats that cannot be read, so that they are refused by name. */
#pragma once

#include "sim/base/error.h"

#define SUPPORTED_TRACES "a scheduler trace from ftrace, trace-cmd, perf or atrace"

/* Looks at the first bytes of a file, after any decompression. */
bool refuse_foreign(const char *name, const char *head, size_t length, GError **error);
