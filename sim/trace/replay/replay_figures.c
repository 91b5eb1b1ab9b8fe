/* Figures that every view derives in the same way. */
#include "sim/trace/replay/replay_report.h"

struct row_cost replay_row_cost(const struct replay *replay, uint32_t row,
				const struct profile *profile)
{
	struct row_cost cost = {
		.price = profile_price(profile, &replay->tally.rows[row]),
		.known = is_known(replay->verdicts[row].barriers),
	};

	cost.has_time = cost.known && !cost.price.in_cycles;
	cost.has_share = cost.has_time && replay_has_real_time(replay);
	if (cost.has_share)
		cost.share =
			(struct range){ cost.price.total.low / (double)replay->tally.busy_ns,
					cost.price.total.high / (double)replay->tally.busy_ns };
	return cost;
}

bool replay_knows_exposed_time(const struct replay *replay, uint32_t row)
{
	return is_known(replay->verdicts[row].exposure) && !replay->facts.unitless_clock;
}

/* The floor is a count of barriers, and has no say about STIBP. */
bool replay_knows_sibling_time(const struct replay *replay, uint32_t row)
{
	return replay_knows_exposed_time(replay, row) && replay_knows_topology(replay) &&
	       !replay->request->rows[row].is_floor;
}
