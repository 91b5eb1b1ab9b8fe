/* A CPU profile: what barriers cost on one CPU, and who measured that. */
#pragma once

#include "sim/base/builtin.h"
#include "sim/base/error.h"
#include "sim/measure/tally.h"

enum cost_kind {
	COST_IBPB,
	COST_WARMUP, /* re-learning after a barrier */
	COST_SPEC_CTRL_WRITE,
	COST_KINDS,
};

struct range {
	double low;
	double high;
};

/* Missing if it has no source. */
struct cost {
	struct range each; /* ns, or cycles if the profile has no clock to convert them by */
	bool in_cycles;
	bool includes_warmup;
	bool given;
	char *source;
};

struct profile {
	char *id; /* the built-in name, or the path */
	char *name;
	double ghz; /* 0 if unknown */
	struct cost costs[COST_KINDS];
};

extern const char *const cost_names[COST_KINDS];

/* `id` is the name of one of `builtins`, or a path. */
struct profile *profile_load(const char *id, const struct builtin_file *builtins, GError **error);
void profile_free(struct profile *profile);

struct price {
	struct range total; /* from bare barriers to barriers with their warm-up */
	bool in_cycles;
	uint64_t unpriced; /* actions that the profile has no figure for */
};

struct price profile_price(const struct profile *profile, const struct counts *counts);
