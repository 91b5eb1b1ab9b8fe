/* A replay as CSV. */
#include "sim/base/csv.h"
#include "sim/trace/replay/replay_report.h"

static void write_range(GString *out, bool known, struct range range)
{
	csv_number_if(out, known, range.low);
	csv_number_if(out, known, range.high);
}

/* `profile` may be NULL. */
static void write_policy(GString *out, const struct replay *replay, uint32_t row,
			 const struct profile *profile)
{
	const struct row_verdict *verdict = &replay->verdicts[row];
	const struct counts *counts = &replay->tally.rows[row];
	const struct row_cost cost =
		profile ? replay_row_cost(replay, row, profile) : (struct row_cost){ 0 };

	csv_text(out, replay->request->rows[row].name);
	csv_text(out, accuracy_names[verdict->barriers]);
	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
		csv_count_if(out, verdict->cause_known[cause], counts->ibpb[cause]);
	csv_count_if(out, is_known(verdict->barriers), counts_total(counts));
	csv_count_if(out, verdict->writes_known, counts->spec_ctrl_writes);
	csv_text(out, accuracy_names[verdict->exposure]);
	csv_count_if(out, is_known(verdict->exposure), counts->exposed_entries);
	csv_count_if(out, replay_knows_exposed_time(replay, row), counts->exposed_ns);
	csv_count_if(out, replay_knows_sibling_time(replay, row), counts->sibling_ns);
	csv_text(out, profile ? profile->id : "");
	write_range(out, cost.has_time, cost.price.total);
	write_range(out, cost.known && !cost.has_time, cost.price.total);
	write_range(out, cost.has_share, cost.share);
	csv_count_if(out, cost.known && verdict->writes_known, cost.price.unpriced);
	csv_count_if(out, verdict->has_bounds, verdict->low);
	csv_count_if(out, verdict->has_bounds, verdict->high);
	csv_shortfall(out, cost.known, cost.price.shortfall);
	csv_end_line(out);
}

static void write_policies(GString *out, const struct replay *replay)
{
	const GPtrArray *profiles = replay->request->profiles;

	g_string_append(out, "policy,accuracy,");
	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
		g_string_append_printf(out, "ibpb_%s,", cause_names[cause]);
	g_string_append(out, "ibpb_total,spec_ctrl_writes,exposure_accuracy,exposure_entries,"
			     "exposure_time_ns,sibling_time_ns,profile,time_low_ns,time_high_ns,"
			     "cycles_low,cycles_high,share_low,share_high,unpriced,ibpb_low,ibpb_"
			     "high," SHORTFALL_COLUMNS "\n");
	for (guint i = 0; i < MAX(profiles->len, 1); i++)
		for (uint32_t row = 0; row < replay->request->row_count; row++)
			write_policy(out, replay, row, profiles->len ? profiles->pdata[i] : NULL);
}

static void write_share(GString *out, const struct replay *replay, enum split split,
			const struct breakdown_line *line, uint32_t row)
{
	const struct row_verdict *verdict = &replay->verdicts[row];
	const struct share *share = &line->shares[row];

	if (split >= SPLIT_ROLE)
		csv_text(out, replay_class_name(replay, split, line->key.id));
	else if (split == SPLIT_PAIR)
		csv_text(out, line->key.from.text);
	else
		csv_count_if(out, line->key.id != NO_ID, (uint64_t)line->key.id);
	if (split == SPLIT_PROCESS || split == SPLIT_PAIR) {
		csv_text(out, line->key.name.text);
		csv_count_if(out, true, line->key.is_other);
	}
	csv_count_if(out, true, line->switches);
	csv_text(out, replay->request->rows[row].name);
	csv_text(out, accuracy_names[verdict->barriers]);
	csv_count_if(out, is_known(verdict->barriers), share->ibpb);
	csv_count_if(out, verdict->writes_known, share->spec_ctrl_writes);
	csv_count_if(out, is_known(verdict->exposure), share->exposed_entries);
	csv_end_line(out);
}

static void write_breakdown(GString *out, const struct replay *replay, enum split split)
{
	static const char *const keys[SPLIT_COUNT] = {
		[SPLIT_CPU] = "cpu",
		[SPLIT_PROCESS] = "pid,name,other",
		[SPLIT_PAIR] = "from,to,other",
		[SPLIT_ROLE] = "role",
		[SPLIT_DOMAIN] = "domain",
	};
	g_autoptr(GPtrArray) lines = breakdown_lines(replay->breakdowns[split]);

	g_string_append_printf(
		out, "%s,switches,policy,accuracy,ibpb,spec_ctrl_writes,exposed_entries\n",
		keys[split]);
	for (guint i = 0; i < lines->len; i++)
		for (uint32_t row = 0; row < replay->request->row_count; row++)
			write_share(out, replay, split, lines->pdata[i], row);
}

void replay_report_csv(const struct replay *replay, GString *out)
{
	for (uint32_t split = 0; split < SPLIT_COUNT; split++) {
		if (replay->breakdowns[split]) {
			write_breakdown(out, replay, split);
			return;
		}
	}
	write_policies(out, replay);
}
