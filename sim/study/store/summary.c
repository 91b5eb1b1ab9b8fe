#include "sim/study/store/summary.h"

bool summary_prepare(struct store *store, const char *baseline, GError **error)
{
	g_autoptr(Table) policies = store_query(store, builtin_find(builtin_sql, "summary")->text,
						BIND({ ":baseline", baseline }), error);
	g_autofree const char **names = policies ? table_column_texts(policies, "policy") : NULL;
	guint index;

	return policies &&
	       (!baseline || !policies->rows || choose("baseline", baseline, names, &index, error));
}

#define KEYS "SELECT workload, options, settings, kernel, profile, policy, boot, "
#define OF_STUDY " WHERE :study IS NULL OR study = :study ORDER BY rank"

bool summary_load(struct summary *summary, struct store *store, const char *study, GError **error)
{
	static const char results[] = KEYS
		"accuracy, runs, ibpb, ibpb_margin, ibpb_to_prctl, ibpb_to_floor, cost_ns,"
		" cost_high_ns, cost_margin_ns, share, share_high, share_margin, saved_ns,"
		" saved_high_ns, saved_margin_ns, unpriced, exposure_accuracy, exposed_entries,"
		" exposed_entries_margin, exposed_ns, experiment, at_least, left_out, ibpb_low,"
		" ibpb_high, baseline, ratio, ratio_low, ratio_high, interval_method, study, title"
		" FROM summary" OF_STUDY;
	static const char tasks[] = KEYS
		"task, runs, operations_per_s, operations_per_s_margin, latency_p99_ns,"
		" latency_p99_margin_ns, missed_deadlines, missed_deadlines_margin, experiment,"
		" study, title FROM task_summary" OF_STUDY ", task";

	return (summary->results = store_query(store, results, BIND({ ":study", study }), error)) &&
	       (summary->tasks = store_query(store, tasks, BIND({ ":study", study }), error));
}

void summary_clear(struct summary *summary)
{
	table_free(summary->results);
	table_free(summary->tasks);
}
