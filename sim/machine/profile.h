/* A CPU profile: what barriers cost on one CPU, and who measured that. */
#pragma once

#include "sim/base/builtin.h"
#include "sim/base/quantity.h"
#include "sim/core/tally.h"
#include "sim/machine/microarchitecture.h"

enum cost_kind {
	COST_IBPB,
	COST_WARMUP, /* re-learning after a barrier */
	COST_SPEC_CTRL_WRITE,
	COST_IPI,
	REPLAYED_COSTS, /* a replay prices only those above */
	COST_RSB_FILL = REPLAYED_COSTS,
	COST_RSB_CALL,
	TIMED_COSTS, /* those below are factors, by which work takes longer */
	COST_SIBLING_IBRS = TIMED_COSTS,
	COST_SIBLING_STIBP,
	COST_KINDS,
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
	char *id;      /* the built-in name, or the path */
	bool is_blank; /* it has no file, and only the cost that was given */
	char *name;
	const struct microarchitecture *microarchitecture;
	double ghz;	/* 0 if unknown */
	bool in_cycles; /* all its times are */
	struct cost costs[COST_KINDS];
	uint32_t branch_sites; /* that the warm-up is of; 0 if it is of a task as a whole */
};

extern const char *const cost_names[COST_KINDS];

/* What a cost is of, in words. */
const char *cost_title(const struct profile *profile, enum cost_kind kind);

/* What replaces a profile's own figures. */
struct profile_changes {
	double ghz;	       /* or 0 */
	const char *ibpb_cost; /* or NULL */
};

/* `id` is the name of one of `builtins`, or a path; or NULL for the changes alone. */
struct profile *profile_load(const char *id, const struct builtin_file *builtins,
			     struct profile_changes changes, GError **error);
void profile_free(struct profile *profile);

/* An empty array that frees its profiles. */
GPtrArray *profiles_new(void);

struct price {
	struct range total; /* from bare barriers to barriers with their warm-up */
	bool in_cycles;
	uint64_t unpriced; /* actions that the profile has no figure for */
};

struct price profile_price(const struct profile *profile, const struct counts *counts);
