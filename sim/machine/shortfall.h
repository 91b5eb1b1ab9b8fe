/* Says how a total cost falls short of the truth, in the same words for a replay and a run. */
#pragma once

#include "sim/base/json.h"
#include "sim/machine/profile.h"

struct named_shortfall {
	const char *row;
	struct shortfall shortfall;
};

/* Adds sentences about the rows of one profile, to an array that frees its items. */
void shortfall_notes(const struct profile *profile, const struct named_shortfall *rows,
		     uint32_t count, GPtrArray *notes);

/* Takes the text of a figure, and returns it with those words before it if they apply. */
char *at_least_if(bool applies, char *figure);

/* The keys "at_least" and "left_out". */
void json_shortfall(struct json *json, struct shortfall shortfall);

#define SHORTFALL_COLUMNS "at_least,left_out"
void csv_shortfall(GString *out, bool known, struct shortfall shortfall);
