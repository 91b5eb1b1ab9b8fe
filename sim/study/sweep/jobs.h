/* A sweep's jobs. Each is the arguments of one `ibpbsim replay` or `ibpbsim run`. */
#pragma once

#include "sim/base/error.h"

/* Makes of every job one for each value, with `prefix` and the value as a further argument. */
bool jobs_multiply(GPtrArray *jobs, const char *prefix, const char *const *values, GError **error);

/* Keeps every `count`th job from that at `index`, after dropping repeats. */
void jobs_keep_shard(GPtrArray *jobs, uint32_t index, uint32_t count);

/* `failure` is what the job printed, or NULL if it has succeeded. */
typedef void (*job_listener)(void *data, char *const *job, const char *failure);

/*
 * Runs this very program on each job, with `last_argument` added. A process of its own keeps a
 * crash, as of a plug-in, from the others. The listener is called on the caller's thread.
 */
void jobs_run(const GPtrArray *jobs, const char *last_argument, uint32_t at_once,
	      job_listener listener, void *data);
