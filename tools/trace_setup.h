/* Builds a replay request from the options of a command that reads a trace. */
#pragma once

#include "sim/replay/replay.h"
#include "tools/cli.h"

struct trace_setup {
	char *machine_path;
	GStrv patterns[ROLE_COUNT];
	GOptionEntry entries[5]; /* for cli_parse() */
	struct machine *machine;
	GPtrArray *names; /* of the rows */
	struct replay_request request;
};

void trace_setup_init(struct trace_setup *setup);
void trace_setup_clear(struct trace_setup *setup);

/* Without --policy the rows are `recorded`, where known, and then `default_rows`. */
bool trace_setup_complete(struct trace_setup *setup, const struct common_options *common,
			  const char *trace_path, const char *const *default_rows, GError **error);
