#include "sim/study/store/summary.h"

#define KEYS "workload, options, settings, kernel, profile, policy, boot, "

bool summary_load(struct summary *summary, struct store *store, GError **error)
{
	summary->results = store_query(
		store,
		"SELECT " KEYS
		"accuracy, runs, ibpb, ibpb_margin, ibpb_to_prctl, ibpb_to_floor, cost_ns,"
		" cost_high_ns, cost_margin_ns, share, share_high, share_margin, saved_ns, "
		"saved_high_ns, "
		"saved_margin_ns,"
		" unpriced, exposure_accuracy, exposed_entries, exposed_entries_margin, "
		"exposed_ns, experiment, at_least, left_out FROM summary",
		NULL, error);
	summary->tasks =
		!summary->results
			? NULL
			: store_query(store,
				      "SELECT " KEYS "task, runs, operations_per_s, "
				      "operations_per_s_margin, latency_p99_ns,"
				      " latency_p99_margin_ns, missed_deadlines, "
				      "missed_deadlines_margin, experiment FROM task_summary",
				      NULL, error);
	return summary->tasks != NULL;
}

void summary_clear(struct summary *summary)
{
	table_free(summary->results);
	table_free(summary->tasks);
}
