/* Stands in for the cpuidle core, module parameters and CPU hotplug. */
#include <linux/cpu.h>
#include <linux/cpuidle.h>
#include <linux/init.h>
#include <linux/moduleparam.h>

#include "shim.h"

extern initcall_entry_t idle_initcalls_start[], idle_initcalls_end[];
extern const struct kernel_param idle_parameters_start[], idle_parameters_end[];

static struct cpuidle_driver *driver;
static struct cpuidle_device device SAVED_APART;

/* A value ends at a space. That of a bare name is empty. */
static int set_number(const char *value, const struct kernel_param *parameter)
{
	unsigned int number = 0;

	for (; *value >= '0' && *value <= '9'; value++)
		number = number * 10 + (*value - '0');
	*(unsigned int *)parameter->arg = number;
	return 0;
}

static int set_flag(const char *value, const struct kernel_param *parameter)
{
	*(bool *)parameter->arg = strchr(" 1yY", *value) || !strncmp(value, "on", 2);
	return 0;
}

const struct kernel_param_ops param_ops_int = { .set = set_number };
const struct kernel_param_ops param_ops_uint = { .set = set_number };
const struct kernel_param_ops param_ops_bool = { .set = set_flag };

static void offer_word(const char *word)
{
	const size_t length = strcspn(word, "= ");

	for (const struct kernel_param *parameter = idle_parameters_start;
	     parameter < idle_parameters_end; parameter++)
		if (strlen(parameter->name) == length && !strncmp(parameter->name, word, length))
			parameter->ops->set(word + length + (word[length] == '='), parameter);
}

int cpuidle_register_driver(struct cpuidle_driver *new_driver)
{
	driver = new_driver;
	return 0;
}

/* State 0 is the core's own, and is never entered here. */
void cpuidle_poll_state_init(struct cpuidle_driver *new_driver)
{
}

/* The driver asks only for its devices. */
#ifdef alloc_hooks
void __percpu *pcpu_alloc_noprof(size_t size, size_t align, bool reserved, gfp_t gfp)
#else
void __percpu *__alloc_percpu(size_t size, size_t align)
#endif
{
	return &device;
}

/* The driver's callback registers a device and tunes power MSRs, which bear on no barrier. */
int __cpuhp_setup_state(enum cpuhp_state state, const char *name, bool invoke,
			int (*startup)(unsigned int cpu), int (*teardown)(unsigned int cpu),
			bool multi_instance)
{
	return 0;
}

void shim_start_idle_driver(struct ref_choices *choices)
{
	BUILD_BUG_ON(CPUIDLE_STATE_MAX > REF_IDLE_STATES);
	BUILD_BUG_ON(CPUIDLE_NAME_LEN != sizeof(choices->idle_states->name));

	for (const char *word = boot_command_line; *word; word += strspn(word, " ")) {
		offer_word(word);
		word += strcspn(word, " ");
	}
	for (initcall_entry_t *entry = idle_initcalls_start; entry < idle_initcalls_end; entry++)
		initcall_from_entry(entry)();
	for (int i = 1; driver && i < driver->state_count; i++) {
		const struct cpuidle_state *state = &driver->states[i];
		struct ref_idle_state *copy = &choices->idle_states[choices->idle_count++];

		memcpy(copy->name, state->name, sizeof(copy->name) - 1);
		copy->exit_us = state->exit_latency;
		copy->residency_us = state->target_residency;
		copy->drops_mm = !!(state->flags & CPUIDLE_FLAG_TLB_FLUSHED);
	}
}

/* cpuidle_enter_state(). Dropping the mm is a step of its own. */
void shim_idle(uint32_t index)
{
	driver->states[index + 1].enter(&device, driver, index + 1);
}

/* For native_play_dead(), which ends in HLT. No scheduler or other CPU waits for it. */
void idle_task_exit(void)
{
}

bool cpu_report_death(void)
{
	return true;
}

asm(".globl cpuhp_ap_report_dead; .set cpuhp_ap_report_dead, idle_task_exit");

/* intel_idle has no state for a dead CPU. */
int cpuidle_play_dead(void)
{
	return -ENODEV;
}
