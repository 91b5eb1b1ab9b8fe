#include "sim/trace/catalogue.h"

#include <string.h>

#define NAME(literal) literal, sizeof(literal) - 1

static const struct known_event events[] = {
	{ NAME("tlb_flush"), EVENT_MM_LOAD, .fields = { "reason" } },
	{ NAME("sched_switch"), EVENT_SWITCH,
	  .fields = { "prev_comm", "prev_pid", "prev_state", "next_comm", "next_pid" } },
	{ NAME("sched_waking"), EVENT_WAKING, .fields = { "pid", "?prio" } },
	{ NAME("sched_wakeup"), EVENT_WOKEN, .fields = { "pid", "?prio" } },
	{ NAME("task_newtask"), EVENT_NEW_TASK, .fields = { "comm", "pid", "clone_flags" } },
	{ NAME("sched_process_fork"), EVENT_FORK, .fields = { "child_comm", "child_pid" } },
	{ NAME("task_rename"), EVENT_RENAME, .fields = { "newcomm", "?pid" } },
	{ NAME("sched_process_exec"), EVENT_EXEC, .trait = TRAIT_EXE, .fields = { "?filename" } },
	{ NAME("sched_process_exit"), .kind = EVENT_EXIT },
	{ NAME("sys_enter_prctl"), EVENT_PRCTL_ENTER,
	  .fields = { "option", "arg2", "arg3", "arg4", "arg5" } },
	{ NAME("sys_exit_prctl"), EVENT_PRCTL_EXIT, .fields = { "ret" } },
	{ NAME("sys_enter_seccomp"), EVENT_SECCOMP_ENTER, .fields = { "op", "flags", "uargs" } },
	{ NAME("sys_exit_seccomp"), EVENT_SECCOMP_EXIT, .fields = { "ret" } },
	{ NAME("spec_flags_set"), .kind = EVENT_FLAGS_SET },
	{ NAME("spec_flags_at_switch"), .kind = EVENT_FLAGS_AT_SWITCH },
	{ NAME("cgroup_attach_task"), EVENT_TRAIT, .trait = TRAIT_CGROUP,
	  .fields = { "?dst_path", "?pid", "?dst_root" } },
	{ NAME("uid_set"), EVENT_TRAIT, .trait = TRAIT_UID, .fields = { "?name", "uid" } },
	{ NAME("print"), EVENT_TRAIT, .trait = TRAITS, .fields = { "?buf" } },
	{ NAME("write_msr"), EVENT_PROBE, PROBE_SPEC_CTRL, .fields = { "msr" } },
	{ NAME("ibpb_switch"), EVENT_PROBE, .probe = PROBE_SWITCH },
	{ NAME("ibpb_prctl"), EVENT_PROBE, .probe = PROBE_PRCTL },
	{ NAME("ibpb_bpf"), EVENT_PROBE, .probe = PROBE_OTHER_BARRIER },
	{ NAME("ibpb_user_return"), EVENT_PROBE, .probe = PROBE_OTHER_BARRIER },
	{ NAME("cpu_idle"), EVENT_IDLE, .fields = { "state" } },
	{ NAME("sys_enter"), .kind = EVENT_SYSCALL_ENTER },
	{ NAME("sys_exit"), .kind = EVENT_SYSCALL_EXIT },
	{ NAME("user_exit"), .kind = EVENT_USER_EXIT },
	{ NAME("user_enter"), .kind = EVENT_USER_ENTER },
	{ NAME("irq_handler_entry"), .kind = EVENT_INTERRUPT },
	{ NAME("local_timer_entry"), .kind = EVENT_INTERRUPT },
	{ NAME("reschedule_entry"), .kind = EVENT_INTERRUPT },
	{ NAME("call_function_entry"), .kind = EVENT_INTERRUPT },
	{ NAME("call_function_single_entry"), .kind = EVENT_INTERRUPT },
	{ NAME("irq_work_entry"), .kind = EVENT_INTERRUPT },
	{ NAME("page_fault_user"), .kind = EVENT_INTERRUPT },
	{ NAME("kvm_entry"), .kind = EVENT_VM_ENTRY },
	{ NAME("kvm_exit"), .kind = EVENT_VM_EXIT },
	{ NAME("kvm_nested_vmexit_inject"), .kind = EVENT_NESTED_EXIT },
	{ NAME("kvm_userspace_exit"), .kind = EVENT_KVM_RETURN },
	{ NAME("bpf_jit_alloc"), EVENT_JIT_ALLOC, .fields = { "classic" } },
	{ NAME("bpf_jit_free"), .kind = EVENT_JIT_FREE },
	{ NAME("cpuhp_enter"), .kind = EVENT_CPU_ONLINE },
	{ NAME("simulation_end"), .kind = EVENT_END },
};

const struct known_event *known_event_named(const char *name, size_t length)
{
	for (const struct known_event *event = events; event < events + G_N_ELEMENTS(events);
	     event++)
		if (event->length == length && event->name[length - 1] == name[length - 1] &&
		    memcmp(event->name, name, length) == 0)
			return event;
	return NULL;
}

const char *event_kind_name(enum event_kind kind)
{
	static const char *const groups[EVENT_KINDS] = { [EVENT_PROBE] = "probes",
							 [EVENT_TRAIT] = "identity",
							 [EVENT_INTERRUPT] = "interrupts",
							 [EVENT_CPU_ONLINE] = "cpu_online",
							 [EVENT_CPU_OFFLINE] = "cpu_offline" };

	if (kind == EVENT_END || is_wakeup(kind))
		return NULL;
	for (size_t i = 0; !groups[kind] && i < G_N_ELEMENTS(events); i++)
		if (events[i].kind == kind)
			return events[i].name;
	return groups[kind];
}

bool instance_owns(struct instance_filter *filter, uint32_t instance, const struct event *event)
{
	enum {
		KINDS = EVENT_KINDS + PROBE_KINDS
	};

	if (event->kind == EVENT_GAP || event->kind == EVENT_TRAIT || event->cpu >= MAX_CPUS)
		return true;
	if (!filter->owners)
		filter->owners = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	if (filter->owners->len <= event->cpu * KINDS)
		g_array_set_size(filter->owners, (event->cpu + 1) * KINDS);

	const uint32_t kind = event->kind == EVENT_PROBE ? EVENT_KINDS + event->probe : event->kind;
	uint32_t *owner = &g_array_index(filter->owners, uint32_t, event->cpu * KINDS + kind);

	if (!*owner)
		*owner = instance;
	return *owner == instance;
}

void instance_filter_clear(struct instance_filter *filter)
{
	g_clear_pointer(&filter->owners, g_array_unref);
}
