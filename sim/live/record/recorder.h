/* Records the running kernel's events, and a description of the machine, into one file. */
#pragma once

#include "sim/live/record/events.h"

struct record_result {
	uint64_t events;
	uint64_t lost;
};

struct recorder;

/* Tracing is on when this returns. After a failure nothing is left of it. */
struct recorder *recorder_start(const struct record_request *request, GError **error);

/*
 * Copies events until `wake` can be read, or until g_get_monotonic_time() reaches `deadline`.
 * Returns false if it can go on no longer; recorder_finish() then says why.
 */
bool recorder_run(struct recorder *recorder, int wake, int64_t deadline);

/* Each of these leaves tracing as it was found, and frees the recorder. */
bool recorder_finish(struct recorder *recorder, struct record_result *result, GError **error);
void recorder_discard(struct recorder *recorder);
