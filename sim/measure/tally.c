#include "sim/measure/tally.h"

#include <glib.h>

/* What has held on a CPU since its last step. */
struct cpu_clock {
	uint64_t since_ns;
	rowset exposed;
	rowset beside_sibling;
	bool busy;
};

void tally_init(struct tally *tally)
{
	*tally = (struct tally){ .cpus = g_new0(struct cpu_clock, MAX_CPUS) };
}

void tally_clear(struct tally *tally)
{
	g_clear_pointer(&tally->cpus, g_free);
}

static void pass_time(struct tally *tally, struct cpu_clock *clock, uint64_t now_ns)
{
	const uint64_t elapsed = now_ns > clock->since_ns ? now_ns - clock->since_ns : 0;

	clock->since_ns += elapsed;
	tally->busy_ns += elapsed * clock->busy;
	for_each_row(row, clock->exposed)
		tally->rows[row].exposed_ns += elapsed;
	for_each_row(row, clock->beside_sibling)
		tally->rows[row].sibling_ns += elapsed;
}

static void add_rare_extras(struct tally *tally, const struct engine *engine,
			    const struct outcome *outcome)
{
	for_each_row(row, engine->kernel_rows) {
		const uint8_t *extras = engine->exchanges[row].extras;

		for (uint32_t extra = EXTRA_RSB_FILL + 1; extra < EXTRA_COUNT; extra++)
			tally->rows[row].extras[extra] += extras[extra];
		tally->rows[row].ibpb[outcome->cause] += extras[EXTRA_BARRIER];
	}
}

void tally_observe(struct tally *tally, const struct engine *engine, const struct step *step,
		   const struct outcome *outcome)
{
	const struct cpu *cpu = &engine->cpus[step->cpu];
	struct cpu_clock *clock = &tally->cpus[step->cpu];

	/* What ran during a gap is unknown, so its time counts for nothing. */
	if (step->kind == STEP_RESUME)
		*clock = (struct cpu_clock){ .since_ns = step->time_ns };
	pass_time(tally, clock, step->time_ns);
	clock->busy = cpu->current->process != NULL;
	clock->exposed = cpu->exposed;
	tally->slices += clock->busy & (step->kind == STEP_SWITCH);
	tally->has_roles |= cpu->current->intent.disabled;

	for (uint32_t row = 0; row < engine->setup.rows; row++) {
		struct counts *counts = &tally->rows[row];

		counts->ibpb[outcome->cause] += outcome->barriers >> row & 1;
		counts->exposed_entries += outcome->entered_exposure >> row & 1;
		counts->spec_ctrl_writes += engine->exchanges[row].spec_ctrl_writes;
		counts->extras[EXTRA_RSB_FILL] += engine->exchanges[row].extras[EXTRA_RSB_FILL];
	}
	if (step->kind > STEP_TICK)
		add_rare_extras(tally, engine, outcome);
	if (cpu->sibling == step->cpu)
		return;
	clock->beside_sibling = engine_sibling_exposure(engine, step->cpu);
	for_each_sibling(other, engine, step->cpu) {
		pass_time(tally, &tally->cpus[other], step->time_ns);
		tally->cpus[other].beside_sibling = engine_sibling_exposure(engine, other);
	}
}

uint64_t counts_total(const struct counts *counts)
{
	uint64_t total = 0;

	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
		total += counts->ibpb[cause];
	return total;
}
