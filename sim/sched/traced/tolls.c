/*
 * A traced burst of work includes whatever the traced kernel's mitigations cost. This counts those
 * for each turn, so that a simulation can take them out before it adds its own policy's.
 */
#include "sim/sched/state.h"
#include "sim/trace/replay/replay.h"

struct meter {
	uint32_t toll; /* of the turn under way, or 0 */
	uint32_t restrictions;
	uint64_t began_ns;
	uint64_t since_ns;
	uint64_t restricted_ns[FACTORS];
};

struct collector {
	GArray *tolls;
	struct meter meters[MAX_CPUS];
};

static struct toll *toll_of(const struct collector *collector, const struct meter *meter)
{
	return &g_array_index(collector->tolls, struct toll, meter->toll);
}

static void read_meter(struct collector *collector, const struct engine *engine, uint32_t cpu,
		       uint64_t now_ns)
{
	struct meter *meter = &collector->meters[cpu];

	now_ns = MAX(now_ns, meter->since_ns);
	for (uint32_t factor = 0; meter->toll && factor < FACTORS; factor++) {
		if (meter->restrictions >> factor & 1)
			meter->restricted_ns[factor] += now_ns - meter->since_ns;
		toll_of(collector, meter)->restricted[factor] =
			(uint8_t)(UINT8_MAX * (double)meter->restricted_ns[factor] /
				  (double)MAX(now_ns - meter->began_ns, 1));
	}
	meter->since_ns = now_ns;
	meter->restrictions = engine_own_restrictions(engine, cpu, 0);
	for_each_sibling(other, engine, cpu)
		meter->restrictions |= engine_restrictions_on_siblings(engine, other, 0);
}

static void observe(void *data, const struct engine *engine, const struct step *step,
		    const struct outcome *outcome)
{
	struct collector *collector = data;
	struct meter *meter = &collector->meters[step->cpu];
	const struct timed_actions actions = timed_actions_of(engine, outcome);

	/* The import that follows will refuse a trace of this length. */
	if (collector->tolls->len == MAX_DEEDS)
		return;
	read_meter(collector, engine, step->cpu, step->time_ns);
	for_each_sibling(other, engine, step->cpu)
		read_meter(collector, engine, other, step->time_ns);
	if (begins_turn(step)) {
		*meter = (struct meter){ collector->tolls->len, meter->restrictions,
					 .began_ns = meter->since_ns, .since_ns = meter->since_ns };
		g_array_set_size(collector->tolls, meter->toll + 1);
	}
	for (uint32_t kind = 0; meter->toll && kind < TIMED_COSTS; kind++)
		toll_of(collector, meter)->actions[kind] += actions.counts[kind];
}

bool workload_take_tolls(struct workload *workload, struct replay_request *request, GError **error)
{
	g_autofree struct collector *collector = g_new0(struct collector, 1);

	collector->tolls = workload->tolls;
	request->observer = observe;
	request->observer_data = collector;

	struct replay *replay = replay_run(request, error);
	const bool ok = replay != NULL;

	replay_free(replay);
	return ok;
}
