/* --db: gathers a result and what it depends on, and stores them. */
#pragma once

#include "sim/sched/run.h"
#include "sim/study/store/entry.h"
#include "sim/trace/replay/replay.h"
#include "tools/ibpbsim/cli.h"

#define IBPB_COST "ibpb-cost"
#define OPTION_IBPB_COST(target)               \
	OPTION_TEXT(IBPB_COST, target, "TIME", \
		    "What an IBPB takes, in place of the profile's figure")
#define OPTION_DB(target) \
	OPTION_TEXT("db", target, "FILE", "Store the result in this SQLite database")

/* The options that a result does not itself show. */
struct keeping {
	const char *path;
	char *const *command; /* the arguments as they were given */
	const struct common_options *common;
	char *const *policies;
	char *const *changes;
	const char *ibpb_cost;
};

bool keep_replay(const struct keeping *keeping, const struct replay *replay, GError **error);
bool keep_run(const struct keeping *keeping, const struct run *run, GError **error);

/* The hash that an input has now, or NULL. */
char *input_hash(enum input_role role, const char *name);
