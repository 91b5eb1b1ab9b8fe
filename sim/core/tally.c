#include "sim/core/tally.h"

#include <glib.h>

#include "sim/core/by_set.h"

/* What has held on a CPU since its last step. */
struct cpu_clock {
	uint64_t since_ns;
	rowset exposed;
	rowset beside_sibling;
	rowset with_stibp;
	rowset with_ssbd;
	bool busy;
};

struct unsettled {
	struct by_set ibpb[CAUSE_COUNT];
	struct by_set spec_ctrl_writes;
	struct by_set rsb_fills;
	struct by_set exposed_entries;
	struct by_set exposed_ns;
	struct by_set sibling_ns;
	struct by_set stibp_ns;
	struct by_set ssbd_ns;
};

void tally_init(struct tally *tally)
{
	*tally = (struct tally){ .cpus = g_new0(struct cpu_clock, MAX_CPUS),
				 .unsettled = g_new0(struct unsettled, 1) };
}

void tally_clear(struct tally *tally)
{
	g_clear_pointer(&tally->cpus, g_free);
	g_clear_pointer(&tally->unsettled, g_free);
}

static inline void pass_time(struct tally *tally, struct cpu_clock *clock, uint64_t now_ns)
{
	const uint64_t elapsed = now_ns > clock->since_ns ? now_ns - clock->since_ns : 0;

	clock->since_ns += elapsed;
	tally->busy_ns += elapsed * clock->busy;
	by_set_add(&tally->unsettled->exposed_ns, clock->exposed, elapsed);
	by_set_add(&tally->unsettled->sibling_ns, clock->beside_sibling, elapsed);
	if (G_LIKELY(!tally->times_restrictions))
		return;
	by_set_add(&tally->unsettled->stibp_ns, clock->with_stibp, elapsed);
	by_set_add(&tally->unsettled->ssbd_ns, clock->with_ssbd, elapsed);
}

static void note_restrictions(struct cpu_clock *clock, const struct engine *engine, uint32_t cpu)
{
	clock->with_stibp = clock->with_ssbd = 0;
	for_each_row(row, engine->kernel_rows) {
		const uint32_t restrictions = engine_own_restrictions(engine, cpu, row);

		clock->with_stibp |= (rowset)((restrictions & OWN_STIBP) != 0) << row;
		clock->with_ssbd |= (rowset)((restrictions & OWN_SSBD) != 0) << row;
	}
}

static void add_answers(struct tally *tally, const struct engine *engine,
			const struct outcome *outcome)
{
	for_each_row(row, engine->kernel_rows) {
		const uint8_t *extras = engine->exchanges[row].extras;

		tally->rows[row].spec_ctrl_writes += engine->exchanges[row].spec_ctrl_writes;
		for (uint32_t extra = 0; extra < EXTRA_COUNT; extra++)
			tally->rows[row].extras[extra] += extras[extra];
		tally->rows[row].ibpb[outcome->cause] += extras[EXTRA_BARRIER];
	}
}

/* Adds up what has held until now, and notes what holds from now on. */
static inline void follow(struct tally *tally, const struct engine *engine, const struct step *step,
			  uint64_t now_ns)
{
	const struct cpu *cpu = &engine->cpus[step->cpu];
	struct cpu_clock *clock = &tally->cpus[step->cpu];

	/* What ran during a gap is unknown, so its time counts for nothing. */
	if (step->kind == STEP_RESUME)
		*clock = (struct cpu_clock){ .since_ns = now_ns };
	pass_time(tally, clock, now_ns);
	clock->busy = cpu->current->process != NULL;
	clock->exposed = cpu->exposed;
	tally->has_roles |= cpu->current->intent.disabled;
	if (G_UNLIKELY(tally->times_restrictions))
		note_restrictions(clock, engine, step->cpu);
	if (cpu->sibling == step->cpu)
		return;
	clock->beside_sibling = engine_sibling_exposure(engine, step->cpu);
	for_each_sibling(other, engine, step->cpu) {
		pass_time(tally, &tally->cpus[other], now_ns);
		tally->cpus[other].beside_sibling = engine_sibling_exposure(engine, other);
	}
}

void tally_pass_over(struct tally *tally, const struct engine *engine, const struct step *step,
		     uint64_t now_ns)
{
	follow(tally, engine, step, now_ns);
}

void tally_observe(struct tally *tally, const struct engine *engine, const struct step *step,
		   const struct outcome *outcome)
{
	follow(tally, engine, step, step->time_ns);
	tally->slices += tally->cpus[step->cpu].busy & (step->kind == STEP_SWITCH);
	by_set_add(&tally->unsettled->ibpb[outcome->cause], outcome->barriers, 1);
	by_set_add(&tally->unsettled->exposed_entries, outcome->entered_exposure, 1);
	if (!engine->looked_up) {
		add_answers(tally, engine, outcome);
		return;
	}
	by_set_add(&tally->unsettled->spec_ctrl_writes, outcome->writers, 1);
	by_set_add(&tally->unsettled->rsb_fills, engine->rsb_fillers, 1);
	if (engine->barrier_fillers)
		by_set_add(&tally->unsettled->rsb_fills,
			   engine->barrier_fillers & outcome->barriers, 1);
}

void tally_settle(struct tally *tally)
{
	const struct unsettled *unsettled = tally->unsettled;

	for (uint32_t row = 0; row < MAX_ROWS; row++) {
		struct counts *counts = &tally->rows[row];

		for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
			counts->ibpb[cause] += by_set_sum(&unsettled->ibpb[cause], row);
		counts->spec_ctrl_writes += by_set_sum(&unsettled->spec_ctrl_writes, row);
		counts->extras[EXTRA_RSB_FILL] += by_set_sum(&unsettled->rsb_fills, row);
		counts->exposed_entries += by_set_sum(&unsettled->exposed_entries, row);
		counts->exposed_ns += by_set_sum(&unsettled->exposed_ns, row);
		counts->sibling_ns += by_set_sum(&unsettled->sibling_ns, row);
		counts->stibp_ns += by_set_sum(&unsettled->stibp_ns, row);
		counts->ssbd_ns += by_set_sum(&unsettled->ssbd_ns, row);
	}
	*tally->unsettled = (struct unsettled){ 0 };
}

struct running_total tally_so_far(const struct tally *tally, uint32_t row)
{
	const struct counts *settled = &tally->rows[row];
	struct running_total total = {
		counts_total(settled),
		settled->exposed_entries + by_set_sum(&tally->unsettled->exposed_entries, row),
	};

	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
		total.ibpb += by_set_sum(&tally->unsettled->ibpb[cause], row);
	return total;
}

uint64_t counts_total(const struct counts *counts)
{
	uint64_t total = 0;

	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
		total += counts->ibpb[cause];
	return total;
}
