#include "sim/sched/run.h"

#include "sim/base/text.h"

static void clear_row(gpointer data)
{
	struct run_row *row = data;

	g_free(row->name);
	g_free(row->boot);
	simulation_result_clear(&row->result);
	simulation_result_clear(&row->costless);
}

struct run *run_new(struct scenario *scenario)
{
	struct run *run = g_new(struct run, 1);

	*run = (struct run){ scenario, .profiles = profiles_new(),
			     .rows = g_array_new(FALSE, FALSE, sizeof(struct run_row)),
			     .notes = g_ptr_array_new_with_free_func(g_free) };
	g_array_set_clear_func(run->rows, clear_row);
	return run;
}

void run_free(struct run *run)
{
	if (!run)
		return;
	g_array_unref(run->rows);
	g_ptr_array_unref(run->profiles);
	g_ptr_array_unref(run->notes);
	scenario_free(run->scenario);
	g_free(run);
}

/* How much later a part, or the whole, ends than with no costs. */
static double shift_ns(const struct run_row *row, uint32_t part)
{
	const bool is_whole = part == WHOLE_RUN;
	const picoseconds with = is_whole ? row->result.elapsed : row->result.parts[part].lifetime;
	const picoseconds without =
		is_whole ? row->costless.elapsed : row->costless.parts[part].lifetime;

	return (double)(int64_t)(with - without) / PS_PER_NS;
}

/* Any cost also reorders some turns, by luck for better or worse. That luck is not the policy's. */
double row_added_ns(const struct run_row *row, uint32_t part)
{
	const double shift = shift_ns(row, part);
	const double lost = (double)simulation_lost(&row->result) / PS_PER_NS;

	return CLAMP(shift, 0, lost);
}

static void note_row(struct run *run, const struct run_row *row)
{
	const struct profile *profile = row->request.profile;

	if (!profile)
		texts_add_once(
			run->notes,
			g_strdup("With no CPU profile nothing has a price, so barriers take no "
				 "time; pass --cpu."));
	for (uint32_t kind = 0; profile && kind < COST_KINDS; kind++)
		if (profile->costs[kind].each.low != profile->costs[kind].each.high)
			texts_add_once(
				run->notes,
				g_strdup(
					"Where a profile gives a range, its middle is simulated."));
	if (row->result.counts.extras[EXTRA_LATE_INTERRUPTS])
		texts_add_once(
			run->notes,
			g_strdup("With ibrs_off, C1 is entered with interrupts off. The latency "
				 "that this adds to each interrupt is not published, so each "
				 "such stay is an unpriced action."));
	for (uint32_t i = 0; profile && i < row->result.part_count; i++)
		if (profile->costs[COST_IBPB].includes_warmup &&
		    scenario_part(run->scenario, i)->has_warmup)
			texts_add_once(run->notes,
				       g_strdup("A task's warmup comes on top of the one that the "
						"profile's IBPB includes."));
	for (uint32_t i = 0; profile && !profile->branch_sites && i < row->result.part_count; i++)
		if (scenario_part(run->scenario, i)->has_branch_sites)
			texts_add_once(
				run->notes,
				g_strdup("A task's branch_sites count only with a profile whose "
					 "[warmup] has them, such as calibrate writes."));
	if (profile && profile->branch_sites && row->result.unpriced[COST_WARMUP])
		texts_add_once(
			run->notes,
			g_strdup("The profile's warm-up goes by branch sites, so it is unpriced "
				 "for a task with no branch_sites."));
	if (profile && row->result.tolls_not_found > row->result.tolls / 20)
		texts_add_once(
			run->notes,
			g_strdup_printf(
				"At the prices of %s, the traced kernel's mitigations would have "
				"taken longer than the tasks ran. So it is not the traced machine, "
				"and too much has been taken out of the traced times.",
				profile->id));
	if (row->costless.parts && row_added_ns(row, WHOLE_RUN) != shift_ns(row, WHOLE_RUN))
		texts_add_once(
			run->notes,
			g_strdup_printf("Under %s, chance changes in the order of tasks outweigh "
					"the costs. So its added time is known only to lie between "
					"0 and its priced total, and the nearer of those is shown.",
					row->name));
	if (row->result.broke_affinity)
		texts_add_once(run->notes,
			       g_strdup("A task's CPUs were all offline, so it ran on others."));
}

static void note_left_waiting(struct run *run)
{
	for (guint part = 0; part < run->scenario->parts->len; part++) {
		bool waits = false;

		for (guint i = 0; i < run->rows->len; i++)
			waits |= run_row(run, i)->result.parts[part].left_waiting;
		if (waits)
			g_ptr_array_add(
				run->notes,
				g_strdup_printf("'%s' was left waiting for tasks that had ended.",
						scenario_part(run->scenario, part)->name.text));
	}
}

struct batch {
	const struct run *run;
	GError **errors; /* by row */
};

static void simulate_row(void *data, uint32_t index, gauge *done)
{
	const struct batch *batch = data;
	struct run_row *row = run_row(batch->run, index);
	struct simulation_request request = row->request;

	request.done = done;
	if (!simulate(&request, &row->result, &batch->errors[index]) || !request.traced_profile)
		return;
	request.profile = NULL;
	request.done = NULL;
	simulate(&request, &row->costless, &batch->errors[index]);
}

bool run_simulate(struct run *run, progress_handler on_progress, GError **error)
{
	g_autofree GError **errors = g_new0(GError *, run->rows->len);
	bool ok = true;

	work_in_parallel(run->rows->len, simulate_row, &(struct batch){ run, errors }, on_progress);
	for (guint i = 0; i < run->rows->len; i++) {
		if (errors[i])
			g_propagate_error(ok ? error : NULL, errors[i]);
		ok = ok && !errors[i];
		note_row(run, run_row(run, i));
	}
	note_left_waiting(run);
	return ok;
}

double row_lost_share(const struct run_row *row)
{
	return (double)simulation_lost(&row->result) / PS_PER_NS /
	       (double)MAX(row->result.busy_ns, 1);
}

struct shortfall row_shortfall(const struct run_row *row)
{
	const struct profile *profile = row->request.profile;
	struct shortfall shortfall = { 0 };

	if (!profile)
		return shortfall;
	shortfall.left_out = row->request.kernel.side_costs << COST_KINDS;
	for (uint32_t kind = 0; kind < COST_KINDS; kind++)
		shortfall.left_out |= (cost_set)(row->result.unpriced[kind] > 0) << kind;
	/* A task with a warm-up of its own has all that a loop lacks. */
	for (uint32_t i = 0; profile->in_loop && i < row->result.part_count; i++) {
		const struct part *part = scenario_part(row->request.scenario, i);

		shortfall.at_least |= !part->kernel && !part->has_warmup;
	}
	shortfall.at_least &= counts_total(&row->result.counts) > 0;
	return shortfall;
}

void run_shortfall_notes(const struct run *run, const struct profile *profile, GPtrArray *notes)
{
	struct named_shortfall *rows = g_new(struct named_shortfall, run->rows->len);
	uint32_t count = 0;

	for (guint i = 0; i < run->rows->len; i++)
		if (run_row(run, i)->request.profile == profile)
			rows[count++] = (struct named_shortfall){ run_row(run, i)->name,
								  row_shortfall(run_row(run, i)) };
	shortfall_notes(profile, rows, count, notes);
	g_free(rows);
}

double row_throughput(const struct run_row *row, uint32_t part)
{
	return (double)row->result.parts[part].operations * PS_PER_S /
	       (double)MAX(row->result.parts[part].lifetime, 1);
}
