/* A pattern selects processes, for a label. docs/labels.md lists its forms. */
#pragma once

#include "sim/base/error.h"
#include "sim/core/step.h"
#include "sim/machine/identity.h"

/* The first kinds are those of enum trait. */
enum pattern_kind {
	PATTERN_TREE = TRAITS,
	PATTERN_SECCOMP,
	PATTERN_NAME,
	PATTERN_PID,
};

struct pattern {
	const char *text; /* as it was typed */
	uint32_t kind;	  /* enum trait or enum pattern_kind */
	const char *glob;
	uint32_t number; /* a pid or a uid */
	bool only;	 /* it does not pass to descendants */
};

/* The pattern points into `text`. */
bool pattern_parse(const char *text, struct pattern *pattern, GError **error);

/* Of one thread of a process. A tree matches its root alone. */
bool pattern_matches(const struct pattern *pattern, const struct task *thread,
		     const struct identity *identity, bool has_filter);

/* Whether it selects by a state, so that a process which leaves that state loses the label. */
static inline bool pattern_follows_state(const struct pattern *pattern)
{
	return pattern->only || pattern->kind == TRAIT_UID || pattern->kind == TRAIT_CGROUP ||
	       pattern->kind == PATTERN_SECCOMP;
}

/* What a trace must show for this pattern, and how to record that. NULL if any trace will do. */
const char *pattern_needs(const struct pattern *pattern);
const char *pattern_remedy(const struct pattern *pattern);
