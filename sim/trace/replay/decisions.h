/* Streams one CSV line for each IBPB. An existing file is replaced only by a whole one. */
#pragma once

#include "sim/trace/replay/replay.h"

struct decisions;

struct decisions *decisions_open(const char *path, const struct row *rows, GError **error);

/* An engine_observer. */
void decisions_observe(void *data, const struct engine *engine, const struct step *step,
		       const struct outcome *outcome);

/* Puts the file in its place. */
bool decisions_commit(struct decisions *decisions, GError **error);

/* Discards the file unless it was committed. */
void decisions_free(struct decisions *decisions);
