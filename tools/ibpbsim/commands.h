/* What the program does with a request: one library call, a view of its result, and a status. */
#pragma once

#include "sim/setup/choices.h"

enum status {
	STATUS_DONE,
	STATUS_FINDING,
	STATUS_BAD_INPUT,
	STATUS_NOT_CHECKED,
};

struct invocation {
	enum command command;
	struct request request;
	enum format format;
	GString *out; /* for standard output */
};

/* If the error is set, the status is STATUS_BAD_INPUT, whatever is returned. */
enum status invoke(const struct invocation *call, GError **error);
