/* What the reports of a replay and of a run have in common. */
#pragma once

#include "sim/base/json.h"
#include "sim/machine/profile.h"

/* Line 0 or 1 of a table's heading. */
const char *cause_heading(enum cause cause, size_t line);

/* JSON keys and CSV columns. The second barrier has none, as it is among the barriers. */
extern const char *const extra_names[EXTRA_BARRIER];

void json_range(struct json *json, const char *key, bool known, struct range range);

/* "profiles": these costs of each, with their sources. */
void json_profiles(struct json *json, const GPtrArray *profiles, cost_set kinds);

/* The same for one profile, as paragraphs. */
void profile_sources(GString *out, const struct profile *profile, cost_set kinds);

char *share_text(double share);
char *range_text(struct range range, char *(*format)(double));
char *price_text(struct range range, bool in_cycles);
