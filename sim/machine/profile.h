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
	COST_RSB_FILL,
	COST_RSB_CALL,
	TIMED_COSTS, /* those below are factors, by which work takes longer */
	COST_SIBLING_IBRS = TIMED_COSTS,
	COST_SIBLING_STIBP,
	COST_OWN_STIBP,
	COST_OWN_SSBD,
	COST_KINDS,
};

/* A bit for each enum cost_kind, and above those one for each enum side_cost. */
typedef uint32_t cost_set;

enum {
	SIMULATED_COSTS = (1U << COST_KINDS) - 1,
	REPLAYED_COSTS = 1U << COST_IBPB | 1U << COST_WARMUP | 1U << COST_SPEC_CTRL_WRITE |
			 1U << COST_IPI | 1U << COST_OWN_STIBP | 1U << COST_OWN_SSBD,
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
	/* Its IBPB was timed in a loop, which has less to re-learn than a real program. */
	bool in_loop;
	bool says_if_in_loop;
};

extern const char *const cost_names[COST_KINDS];

/* What a cost is of, in words. */
const char *cost_title(const struct profile *profile, enum cost_kind kind);

/* Reads a factor by which work takes longer, such as "1.25". */
bool factor_read(const char *text, struct range *factor, GError **error);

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

/* How a total falls short of the true cost. */
struct shortfall {
	bool at_least;	   /* it holds barriers that are priced as in a loop */
	cost_set left_out; /* these arose, and have no figure */
};

struct price {
	struct range total; /* from bare barriers to barriers with their warm-up */
	bool in_cycles;
	uint64_t unpriced; /* actions that the profile has no figure for */
	struct shortfall shortfall;
};

/* Of a replayed row. `kernel` is NULL for the floor. */
struct price profile_price(const struct profile *profile, const struct kernel *kernel,
			   const struct counts *counts);
