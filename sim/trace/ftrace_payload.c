/* Each event's own fields, in the kernel's print format. */
#include "sim/trace/ftrace_line.h"
#include "sim/trace/scan.h"

enum {
	MSR_SPEC_CTRL = 0x48,
	KEY_SIZE = sizeof(" prev_pid") - 1
};

/*
 * Reads "NAME SIDE_pid=PID SIDE_prio=" and returns what follows. A name may hold the first of
 * those keys, but is too short to hold both.
 */
G_ALWAYS_INLINE static inline const char *parse_side(const char *at, const char *end,
						     const char *pid_key, const char *prio_key,
						     struct name *name, int32_t *pid)
{
	for (const char *equals = at + KEY_SIZE; (equals = scan_for(equals, end, '=')); equals++) {
		const char *after = scan_pid(equals + 1, pid);

		if (after && memcmp(equals - KEY_SIZE, pid_key, KEY_SIZE) == 0 &&
		    memcmp(after, prio_key, KEY_SIZE + 2) == 0) {
			scan_name(at, equals - KEY_SIZE, name);
			return after + KEY_SIZE + 2;
		}
	}
	return NULL;
}

bool ftrace_parse_switch(const char *at, const char *end, struct event *event)
{
	uint64_t priority;

	event->kind = EVENT_SWITCH;
	if (!SKIP(at, "prev_comm="))
		return false;
	at = parse_side(at, end, " prev_pid", " prev_prio=", &event->prev_name, &event->pid);
	at = at ? scan_number(at + (*at == '-'), &priority) : NULL;
	if (!at || !SKIP(at, " prev_state="))
		return false;
	event->prev_is_dead = (*at == 'X') | (*at == 'Z') | (*at == 'x');
	at = scan_for(at, end, ' ');
	return at && SKIP(at, " ==> next_comm=") &&
	       parse_side(at, end, " next_pid", " next_prio=", &event->next_name, &event->next_pid);
}

/* Keys are sought from the right, since names come before them and may look like keys. */
static const char *last_key(const char *at, const char *end, const char *key)
{
	return g_strrstr_len(at, end - at, key);
}

static const char *scan_hex(const char *at, uint64_t *value)
{
	char *end;

	if (!g_ascii_isxdigit(*at))
		return NULL;
	*value = g_ascii_strtoull(at, &end, 16);
	return end;
}

static bool parse_new_task(const char *at, const char *end, struct event *event)
{
	const char *flags = last_key(at, end, " clone_flags=");

	at = SKIP(at, "pid=") ? scan_pid(at, &event->subject) : NULL;
	if (!at || !SKIP(at, " comm=") || !flags || flags < at)
		return false;
	scan_name(at, flags, &event->name);
	return SKIP(flags, " clone_flags=") && scan_hex(flags, &event->clone_flags);
}

static bool parse_fork(const char *at, const char *end, struct event *event)
{
	const char *pid = last_key(at, end, " child_pid=");
	const char *name = pid ? last_key(at, pid, " child_comm=") : NULL;

	if (!name || !SKIP(name, " child_comm="))
		return false;
	scan_name(name, pid, &event->name);
	return SKIP(pid, " child_pid=") && scan_pid(pid, &event->subject);
}

/* Recent kernels omit the pid; subject 0 then means the running task. */
static bool parse_rename(const char *at, const char *end, struct event *event)
{
	const char *after = last_key(at, end, " oom_score_adj=");
	const char *name = after ? last_key(at, after, " newcomm=") : NULL;

	event->subject = 0;
	if (!name || !SKIP(name, " newcomm="))
		return false;
	scan_name(name, after, &event->name);
	return !SKIP(at, "pid=") || scan_pid(at, &event->subject);
}

/* "name: 35, name: 1, ...)", in hexadecimal. */
static bool parse_arguments(const char *at, const char *end, struct event *event)
{
	uint32_t count = 0;

	memset(event->arguments, 0, sizeof(event->arguments));
	while (count < SYSCALL_ARGUMENTS && (at = scan_for(at, end, ':'))) {
		at = SKIP(at, ": ") ? scan_hex(at, &event->arguments[count++]) : NULL;
		if (!at || *at == ')')
			return at && count >= 3;
	}
	return false;
}

static bool parse_result(const char *at, const char *end G_GNUC_UNUSED, struct event *event)
{
	uint64_t value;

	if (!scan_hex(at, &value))
		return false;
	event->result = (int64_t)value;
	return true;
}

static enum line_kind probe(enum probe which, struct event *event)
{
	event->kind = EVENT_PROBE;
	event->probe = which;
	return LINE_EVENT;
}

static enum line_kind parse_tlb_flush(const char *at, const char *end, struct event *event)
{
	const char *reason = scan_for(at, end, '(');

	event->kind = EVENT_MM_LOAD;
	if (!reason)
		return LINE_DAMAGED;
	return STARTS_WITH(reason, "(0)") ? LINE_EVENT : LINE_OTHER;
}

#define PREFIX(literal) literal, sizeof(literal) - 1

static const struct format {
	const char *prefix;
	size_t length;
	enum event_kind kind;
	bool (*parse)(const char *at, const char *end, struct event *event);
} formats[] = {
	{ PREFIX("task_newtask: "), EVENT_NEW_TASK, parse_new_task },
	{ PREFIX("task_rename: "), EVENT_RENAME, parse_rename },
	{ PREFIX("sched_process_fork: "), EVENT_FORK, parse_fork },
	{ PREFIX("sched_process_exec: "), EVENT_EXEC, NULL },
	{ PREFIX("sched_process_exit: "), EVENT_EXIT, NULL },
	{ PREFIX("sys_prctl("), EVENT_PRCTL_ENTER, parse_arguments },
	{ PREFIX("sys_prctl -> "), EVENT_PRCTL_EXIT, parse_result },
	{ PREFIX("sys_seccomp("), EVENT_SECCOMP_ENTER, parse_arguments },
	{ PREFIX("sys_seccomp -> "), EVENT_SECCOMP_EXIT, parse_result },
};

enum line_kind ftrace_parse_other(const char *at, const char *end, struct event *event,
				  struct trace_facts *facts)
{
	uint64_t msr;

	if (SKIP(at, "tlb_flush: "))
		return parse_tlb_flush(at, end, event);
	for (const struct format *format = formats; format < formats + G_N_ELEMENTS(formats);
	     format++) {
		if (scan_word(at) != scan_word(format->prefix) ||
		    memcmp(at, format->prefix, format->length) != 0)
			continue;
		event->kind = (uint8_t)format->kind;
		return !format->parse || format->parse(at + format->length, end, event)
			       ? LINE_EVENT
			       : LINE_DAMAGED;
	}
	if (STARTS_WITH(at, "ibpb_switch: "))
		return probe(PROBE_SWITCH, event);
	if (STARTS_WITH(at, "ibpb_prctl: "))
		return probe(PROBE_PRCTL, event);
	if (STARTS_WITH(at, "ibpb_"))
		return probe(PROBE_OTHER_BARRIER, event);
	if (SKIP(at, "write_msr: "))
		return scan_hex(at, &msr) && msr == MSR_SPEC_CTRL ? probe(PROBE_SPEC_CTRL, event)
								  : LINE_OTHER;
	facts->has_guests |= STARTS_WITH(at, "kvm_");
	return ftrace_parse_machine(at, end, event);
}
