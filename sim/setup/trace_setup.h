/* Builds a replay request from the options of a command that reads a trace. */
#pragma once

#include "sim/trace/replay/replay.h"
#include "tools/ibpbsim/cli.h"

/* By role; NULL for plain. */
extern const char *const label_options[ROLE_COUNT];

struct trace_setup {
	bool hashed; /* for reader_hash() */
	char *machine_path;
	GStrv patterns[ROLE_COUNT];
	GOptionEntry entries[5]; /* for cli_parse() */
	struct machine *machine;
	GPtrArray *names; /* of the rows */
	struct replay_request request;
};

void trace_setup_init(struct trace_setup *setup);
void trace_setup_clear(struct trace_setup *setup);
bool trace_setup_has_options(const struct trace_setup *setup);

/* Without --policy the rows are `recorded`, where known, and then `default_rows`. */
bool trace_setup_complete(struct trace_setup *setup, const struct common_options *common,
			  const char *trace_path, const char *const *default_rows, GError **error);
