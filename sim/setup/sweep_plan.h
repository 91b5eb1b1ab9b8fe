/* From the options of `ibpbsim sweep` to its jobs. */
#pragma once

#include "sim/setup/trace_setup.h"

struct sweep_options {
	struct common_options common;
	struct trace_setup trace;
	GStrv profiles;
	GStrv changes;
	GStrv variations;
	char *ibpb_cost;
	char *seeds;
	char *shard;
};

/* As in sim/study/sweep/jobs.h, and in an order that depends on the options alone. */
GPtrArray *sweep_plan(const struct sweep_options *options, GError **error);
