/* A CPU with nothing to do: idle states, and going offline. */
#include "sim/sched/state.h"

/* A tick at HZ=250, when a governor that has guessed too shallow a state gets another try. */
#define SECOND_GUESS (4 * PS_PER_MS)

static void drop_mm(struct simulation *sim, struct processor *cpu)
{
	if (sim->engine->cpus[cpu->index].loaded_mm != IBPB_MM_NONE)
		cpu_step(sim, cpu, &(struct step){ .kind = STEP_MM_DROP });
}

static void go_offline(struct simulation *sim, struct processor *cpu)
{
	drop_mm(sim, cpu);
	cpu_step(sim, cpu, &(struct step){ .kind = STEP_CPU_OFFLINE });
	cpu->offline = true;
}

/* The governor expects a stay as long as the last one. */
void rest_begin(struct simulation *sim, struct processor *cpu)
{
	const struct idle_rules *idle = &sim->kernel->idle;
	uint32_t state = idle->count - 1;

	if (cpu->going_offline) {
		go_offline(sim, cpu);
		return;
	}
	if (cpu->idle_state != NOT_IDLE) {
		cpu_step(sim, cpu, &(struct step){ .kind = STEP_IDLE_EXIT });
	} else {
		cpu->idle_since = sim->now;
		while (state > 0 &&
		       idle->states[state].residency_us * PS_PER_US > cpu->last_idle_stay)
			state--;
	}
	cpu->idle_state = (int32_t)state;
	if (idle->states[state].drops_mm)
		drop_mm(sim, cpu);
	cpu_step(sim, cpu, &(struct step){ .kind = STEP_IDLE_ENTER, .value = state });
}

picoseconds rest_deepens_at(const struct simulation *sim, const struct processor *cpu)
{
	return (uint32_t)cpu->idle_state + 1 < sim->kernel->idle.count
		       ? MAX(cpu->idle_since + SECOND_GUESS, cpu->ready_at)
		       : NEVER;
}

void rest_end(struct simulation *sim, struct processor *cpu)
{
	/* A traced turn has this in its delay. */
	if (!sim->follows_trace)
		cpu_stall(sim, cpu, sim->kernel->idle.states[cpu->idle_state].exit_us * PS_PER_US);
	cpu->idle_state = NOT_IDLE;
	cpu->last_idle_stay = sim->now - cpu->idle_since;
	cpu_step(sim, cpu, &(struct step){ .kind = STEP_IDLE_EXIT });
}

/* Returns false if that would leave no CPU online. */
bool rest_set_online(struct simulation *sim, struct processor *cpu, bool online)
{
	if (online == cpu_set_has(sim->online, cpu->index))
		return true;
	cpu_set_put(sim->online, cpu->index, online);
	if (cpu_set_next(sim->online, sim->all, 0, sim->cpu_count) == NO_CPU)
		return false;
	cpu_interrupt(sim, cpu);
	if (cpu->offline)
		cpu_step(sim, cpu,
			 &(struct step){ .kind = STEP_CPU_ONLINE, .value = AFTER_HOTPLUG });
	cpu->offline = false;
	cpu->going_offline = !online;
	cpu->need_resched = true;
	place_mark_idle(sim, cpu, false);
	cpu_plan(sim, cpu);
	return true;
}
