/*
 * Verification checks a policy against a baseline, in two parts.
 *
 * The role table has a cell for each pair of roles, which says whether a switch between them needs
 * a barrier and whether it gets one. Four of the cells are the cases of the RFC that proposed
 * PR_SPEC_IBPB_MODE. The searches then try every sequence of moves on each of several small
 * machines, called boards.
 */
#pragma once

#include "sim/verify/search.h"

/* What may come between two tasks. */
enum interlude {
	INTERLUDE_NONE,
	INTERLUDE_KERNEL_THREAD,
	INTERLUDE_IDLE, /* deep enough to drop the mm */
	INTERLUDE_COUNT,
};

/* A switch between two single-threaded processes whose roles were settled beforehand. */
struct cell {
	bool required;
	bool ibpb[INTERLUDE_COUNT];
	bool baseline_ibpb[INTERLUDE_COUNT];
};

struct rfc_case {
	enum role from;
	enum role to;
};

enum {
	RFC_CASES = 4
};

extern const struct rfc_case rfc_cases[RFC_CASES];

struct verify_request {
	struct kernel kernels[ALL_BOARDS][SEARCH_ROWS];
	bool searches_hosts; /* only then are the host boards' kernels needed */
	const char *kernel_version;
	const char *boot;     /* the options that the policy's row alone has, or NULL */
	char *const *remarks; /* on those; ends with NULL, or is NULL */
	enum threat threat;
	bool seccomp_opts_in;
	uint32_t processes;
	uint32_t threads;
	uint32_t forced;
	uint32_t smt_tasks;
	bool reuse;
	bool filters_first; /* the widest search has two threads with filters, in place of modes */
	uint32_t max_states;
	bool sets_luck_apart; /* a violation that the baseline escapes only by luck is not new */
	progress_handler on_progress; /* optional */
};

/* Two on one CPU, and one on each other board. */
enum {
	SEARCHES = BOARD_COUNT + 1, /* without the hosts */
	ALL_SEARCHES = ALL_BOARDS + 1,
};

struct violation {
	const struct gap_kind *gap;
	bool shared;
	const struct sequence *sequence;
};

struct verification {
	const struct verify_request *request;
	struct cell table[ROLE_COUNT][ROLE_COUNT];
	struct search searches[ALL_SEARCHES];
	uint32_t search_count;
	struct violation violations[2 * GAP_COUNT]; /* the new ones first */
	uint32_t violation_count;
	uint32_t new_count;
	bool complete;
};

/* The default bounds, without kernels and without the hosts. */
struct verify_request verify_defaults(void);

/* The request must outlive the result. */
struct verification *verify_run(const struct verify_request *request);
void verification_free(struct verification *verification);

enum blame {
	BLAME_FRESH,
	BLAME_LUCK,
	BLAME_SHARED,
};

/* The sequence that shows a gap: the shortest on the simplest board that has it, or NULL. */
const struct sequence *verification_witness(const struct verification *verification, enum gap gap,
					    enum blame blame);

/* The search on a board other than BOARD_ONE_CPU. */
static inline const struct search *search_on(const struct verification *verification,
					     enum board board)
{
	return &verification->searches[board + 1];
}

static inline bool cell_is_needless(const struct cell *cell)
{
	return cell->ibpb[INTERLUDE_NONE] && !cell->required;
}
