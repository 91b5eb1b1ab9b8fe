/* The events that are not about tasks: idle, hotplug, kernel entries, KVM and the JIT. */
#include "sim/trace/ftrace_line.h"
#include "sim/trace/scan.h"

/* Leaves `value` as it is if the key is absent. */
static bool field(const char *at, const char *end, const char *key, uint64_t *value)
{
	const char *found = g_strstr_len(at, end - at, key);

	return found && scan_number(found + strlen(key), value);
}

static enum line_kind parse_vm_entry(const char *at, const char *end, struct event *event)
{
	event->value = GUEST_AS_HOST;
	field(at, end, " spec_ctrl=", &event->value);
	return LINE_EVENT;
}

static enum line_kind parse_jit(const char *at, const char *end, struct event *event)
{
	uint64_t size = 0;
	uint64_t classic = 0;
	const bool has_kind = field(at, end, " classic=", &classic);

	event->value = 0;
	field(at, end, " image=", &event->value);
	field(at, end, " size=", &size);
	event->size = (uint32_t)MIN(size, UINT32_MAX);
	event->classic = classic;
	return has_kind || event->kind == EVENT_JIT_FREE ? LINE_EVENT : LINE_DAMAGED;
}

/* The numbers of hotplug's steps vary between kernels, so these go by the function's name. */
static enum line_kind parse_hotplug(const char *at, const char *end, struct event *event)
{
	const bool down = g_strstr_len(at, end - at, "(takedown_cpu)");

	if (!down && !g_strstr_len(at, end - at, "(bringup_cpu)") &&
	    !g_strstr_len(at, end - at, "(cpuhp_kick_ap_alive)"))
		return LINE_OTHER;
	event->kind = down ? EVENT_CPU_OFFLINE : EVENT_CPU_ONLINE;
	return field(at, end, " cpu: ", &event->value) ? LINE_EVENT : LINE_DAMAGED;
}

static enum line_kind parse_idle(const char *at, const char *end, struct event *event)
{
	return field(at, end, " state=", &event->value) ? LINE_EVENT : LINE_OTHER;
}

#define NAME(literal) literal ":", sizeof(literal)

static const struct format {
	const char *name;
	size_t length;
	enum event_kind kind;
	enum line_kind (*parse)(const char *at, const char *end, struct event *event);
} formats[] = {
	{ NAME("cpu_idle"), EVENT_IDLE, parse_idle },
	{ NAME("sys_enter"), EVENT_SYSCALL_ENTER, NULL },
	{ NAME("sys_exit"), EVENT_SYSCALL_EXIT, NULL },
	{ NAME("user_exit"), EVENT_USER_EXIT, NULL },
	{ NAME("user_enter"), EVENT_USER_ENTER, NULL },
	{ NAME("irq_handler_entry"), EVENT_INTERRUPT, NULL },
	{ NAME("local_timer_entry"), EVENT_INTERRUPT, NULL },
	{ NAME("reschedule_entry"), EVENT_INTERRUPT, NULL },
	{ NAME("call_function_entry"), EVENT_INTERRUPT, NULL },
	{ NAME("call_function_single_entry"), EVENT_INTERRUPT, NULL },
	{ NAME("irq_work_entry"), EVENT_INTERRUPT, NULL },
	{ NAME("page_fault_user"), EVENT_INTERRUPT, NULL },
	{ NAME("kvm_entry"), EVENT_VM_ENTRY, parse_vm_entry },
	{ NAME("kvm_exit"), EVENT_VM_EXIT, NULL },
	{ NAME("kvm_userspace_exit"), EVENT_KVM_RETURN, NULL },
	{ NAME("bpf_jit_alloc"), EVENT_JIT_ALLOC, parse_jit },
	{ NAME("bpf_jit_free"), EVENT_JIT_FREE, parse_jit },
	{ NAME("simulation_end"), EVENT_END, NULL },
	{ NAME("cpuhp_enter"), EVENT_CPU_ONLINE, parse_hotplug },
};

enum line_kind ftrace_parse_machine(const char *at, const char *end, struct event *event)
{
	for (const struct format *format = formats; format < formats + G_N_ELEMENTS(formats);
	     format++) {
		if (scan_word(at) != scan_word(format->name) ||
		    (size_t)(end - at) < format->length ||
		    memcmp(at, format->name, format->length) != 0)
			continue;
		event->kind = (uint8_t)format->kind;
		return format->parse ? format->parse(at + format->length, end, event) : LINE_EVENT;
	}
	return LINE_OTHER;
}
