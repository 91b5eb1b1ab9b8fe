/* Writes a simulation's steps as ftrace text, with a machine file that replay finds beside it. */
#pragma once

#include "sim/sched/simulation.h"

struct traced_system {
	const struct scenario *scenario;
	const struct microarchitecture *microarchitecture;
	const char *release;
	const char *cmdline;
	bool has_mode_prctl;
	const char *policy; /* if replay would not find it from the above; else NULL */
};

struct trace_writer;

struct trace_writer *trace_writer_open(const char *path, const struct traced_system *system,
				       GError **error);

/* An engine_observer, for an engine whose first row is the kernel. */
void trace_writer_observe(void *data, const struct engine *engine, const struct step *step,
			  const struct outcome *outcome);

void trace_writer_wakeup(void *data, const struct wakeup *wakeup);

/* Until this has succeeded, earlier files of those names are as they were. */
bool trace_writer_commit(struct trace_writer *writer, GError **error);
void trace_writer_free(struct trace_writer *writer);
