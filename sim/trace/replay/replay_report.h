/* The views of a replay. Each appends to `out`. */
#pragma once

#include "sim/base/json.h"
#include "sim/trace/replay/replay.h"

void replay_report_table(const struct replay *replay, GString *out);
void replay_report_json(const struct replay *replay, GString *out);

/* Its "trace" object alone. */
void replay_json_trace(struct json *json, const struct replay *replay);

/* One table: the breakdown if there is one, and else the policies. */
void replay_report_csv(const struct replay *replay, GString *out);

/* What CSV has no place for: labels, probes and notes, in words. */
void replay_report_remarks(const struct replay *replay, GString *out);

static inline bool is_known(enum accuracy accuracy)
{
	return accuracy <= ACCURACY_ESTIMATED;
}

/* A row's price on one profile, with what of it can be stated. */
struct row_cost {
	struct price price;
	bool known;
	bool has_time;
	bool has_share;
	struct range share; /* of the time that the CPUs were not idle */
};

struct row_cost replay_row_cost(const struct replay *replay, uint32_t row,
				const struct profile *profile);

/* A row's time figures can be stated. */
bool replay_knows_exposed_time(const struct replay *replay, uint32_t row);
bool replay_knows_sibling_time(const struct replay *replay, uint32_t row);
