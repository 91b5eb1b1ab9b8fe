/* Stands in for the cpuidle core. */
#include <linux/cpuidle.h>

#include "shim.h"

static struct cpuidle_driver *driver;
static struct cpuidle_device device SAVED_APART;

STAND_IN(int, cpuidle_register_driver, struct cpuidle_driver *new_driver)
{
	driver = new_driver;
	return 0;
}

/* The driver asks only for its devices. The second is the newer name. */
STAND_IN(void *, __alloc_percpu, void)
{
	return &device;
}

STAND_IN(void *, pcpu_alloc_noprof, void)
{
	return &device;
}

/* intel_idle has no state for a dead CPU. */
STAND_IN(int, cpuidle_play_dead, void)
{
	return -ENODEV;
}

void shim_list_idle_states(struct ref_started *started)
{
	BUILD_BUG_ON(CPUIDLE_STATE_MAX > REF_IDLE_STATES);
	BUILD_BUG_ON(CPUIDLE_NAME_LEN != sizeof(started->idle_states->name));

	for (int i = 1; driver && i < driver->state_count; i++) {
		const struct cpuidle_state *state = &driver->states[i];
		struct ref_idle_state *copy = &started->idle_states[started->idle_count++];

		memcpy(copy->name, state->name, sizeof(copy->name) - 1);
		copy->exit_us = state->exit_latency;
		copy->residency_us = state->target_residency;
		copy->drops_mm = !!(state->flags & CPUIDLE_FLAG_TLB_FLUSHED);
	}
}

/* cpuidle_enter_state(). Dropping the mm is a step of its own. Past the last state is the last. */
void shim_idle(uint32_t index)
{
	if (!driver || driver->state_count < 2) {
		runner_mark(REF_PAUSED);
		return;
	}
	index = min_t(uint32_t, index + 1, driver->state_count - 1);
	driver->states[index].enter(&device, driver, index);
}
