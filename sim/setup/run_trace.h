/* The part of the command run that is particular to a trace. */
#pragma once

#include "sim/setup/commands.h"

/* Whether run's operand is a trace. What is neither that nor a scenario fails as a scenario. */
bool names_trace(const char *id);

/* By its first section, or for a file that cannot be read so, by its name. */
bool names_scenario(const char *id);

/* Replays the trace into a scenario. `traced` gets the replay, and must be freed in any case. */
struct scenario *run_trace_import(const struct request *request, struct traced **traced,
				  GError **error);

/* Adds a row for each of the replay's on each of the run's profiles, and the notes that apply. */
bool run_trace_add_rows(struct run *run, const struct request *request, struct traced *traced,
			GError **error);
