/* --db: gathers a result and all that it depends on, and stores them. */
#pragma once

#include "sim/sched/run.h"
#include "sim/setup/request.h"
#include "sim/study/store/entry.h"
#include "sim/trace/replay/replay.h"

bool keep_replay(const struct request *asked, const struct replay *replay, GError **error);

/* `policies` are those of the rows, which the scenario may have named. */
bool keep_run(const struct request *asked, const char *const *policies, const struct run *run,
	      const struct replay *replay, GError **error);

/* The hash that an input has now, or NULL. */
char *input_hash(enum input_role role, const char *name);
