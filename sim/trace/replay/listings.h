/*
 * The CSV files that a replay streams: a line for each IBPB, and a line for each exposed entry. An
 * existing file is replaced only by a whole one.
 */
#pragma once

#include "sim/trace/replay/replay.h"

struct listings;

/* Either path may be NULL. The request must outlive the listings. */
struct listings *listings_open(const char *decisions_path, const char *exposures_path,
			       const struct replay_request *request, GError **error);

/* An engine_observer. */
void listings_observe(void *data, const struct engine *engine, const struct step *step,
		      const struct outcome *outcome);

/* Puts the files in their places. */
bool listings_commit(struct listings *listings, GError **error);

/* Discards the files unless they were committed. */
void listings_free(struct listings *listings);
