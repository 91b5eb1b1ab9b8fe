/* Each event's own fields: in the kernel's print format, or as trace-cmd or perf has them. */
#include "sim/trace/text/line.h"
#include "sim/trace/text/scan.h"
#include "sim/trace/traits.h"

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

/* A number that the kernel prints in hexadecimal, and traceconv in decimal. */
static const char *scan_bits(const char *at, const struct trace_facts *facts, uint64_t *value)
{
	const char *end = facts->is_converted ? scan_number(at, value) : NULL;

	return end && !g_ascii_isalpha(*end) ? end : scan_hex(at, value);
}

static bool parse_new_task(const char *at, const char *end, struct event *event,
			   const struct trace_facts *facts)
{
	const char *flags = last_key(at, end, " clone_flags=");

	at = SKIP(at, "pid=") ? scan_pid(at, &event->subject) : NULL;
	if (!at || !SKIP(at, " comm=") || !flags || flags < at)
		return false;
	scan_name(at, flags, &event->name);
	return SKIP(flags, " clone_flags=") && scan_bits(flags, facts, &event->clone_flags);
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

/*
 * "comm=NAME pid=N prio=N ...", or from trace-cmd's and perf's plug-in, "NAME:PID [PRIORITY] ...".
 */
static bool parse_wakeup(const char *at, const char *end, struct event *event)
{
	const char *keyed = last_key(at, end, " pid=");
	const char *priority = keyed ? last_key(keyed, end, " prio=") : last_key(at, end, " [");
	const char *pid = keyed || !priority ? keyed : last_key(at, priority, ":");

	if (!pid || !priority || !scan_pid(pid + strlen(keyed ? " pid=" : ":"), &event->subject))
		return false;
	event->kernel_priority =
		(int32_t)g_ascii_strtoll(priority + strlen(keyed ? " prio=" : " ["), NULL, 10);
	return true;
}

/* "name: 35, name: 1, ...", in hexadecimal; or raw, "__syscall_nr=157 name=0x35 name=0x1 ...". */
static bool parse_arguments(const char *at, const char *end, struct event *event)
{
	const bool raw = SKIP(at, "__syscall_nr=") || SKIP(at, "nr=");
	uint32_t count = 0;

	memset(event->arguments, 0, sizeof(event->arguments));
	for (; count < SYSCALL_ARGUMENTS && (at = scan_for(at, end, raw ? '=' : ':')); count++) {
		at += raw ? 1 : 2;
		if (at >= end || !g_ascii_isxdigit(*at))
			return false;
		event->arguments[count] = g_ascii_strtoull(at, NULL, raw ? 0 : 16);
	}
	return count == (event->kind == EVENT_PRCTL_ENTER ? SYSCALL_ARGUMENTS : SECCOMP_ARGUMENTS);
}

static bool parse_result(const char *at, const char *end, struct event *event)
{
	const char *raw = last_key(at, end, "ret=");

	at = raw ? raw + strlen("ret=") : at;
	if (!g_ascii_isdigit(at[*at == '-']))
		return false;
	event->result = (int64_t)g_ascii_strtoull(at, NULL, 0);
	return true;
}

/* Leaves `value` as it is if the key is absent. */
static bool field(const char *at, const char *end, const char *key, uint64_t *value)
{
	const char *found = g_strstr_len(at, end - at, key);

	return found && scan_number(found + strlen(key), value);
}

static enum line_kind whole_if(bool readable)
{
	return readable ? LINE_EVENT : LINE_DAMAGED;
}

/* "reason:TEXT (N)", or raw, "reason=N". */
static enum line_kind parse_tlb_flush(const char *at, const char *end)
{
	const char *bracket = scan_for(at, end, '(');
	uint64_t reason;

	if (bracket ? !scan_number(bracket + 1, &reason) : !field(at, end, "reason=", &reason))
		return LINE_DAMAGED;
	return reason == TLB_FLUSH_ON_TASK_SWITCH ? LINE_EVENT : LINE_OTHER;
}

static enum line_kind parse_probe(const char *at, enum probe probe, struct event *event,
				  const struct trace_facts *facts)
{
	uint64_t msr;

	event->probe = probe;
	(void)SKIP(at, "msr=");
	return probe != PROBE_SPEC_CTRL || (scan_bits(at, facts, &msr) && msr == MSR_SPEC_CTRL)
		       ? LINE_EVENT
		       : LINE_OTHER;
}

static bool parse_jit(const char *at, const char *end, struct event *event)
{
	uint64_t size = 0;
	uint64_t classic = 0;
	const char *kind = g_strstr_len(at, end - at, "classic=");

	if (kind)
		scan_hex(kind + strlen("classic="), &classic);
	event->value = 0;
	field(at, end, "image=", &event->value);
	field(at, end, "size=", &size);
	event->size = (uint32_t)MIN(size, UINT32_MAX);
	event->classic = classic;
	return kind || event->kind == EVENT_JIT_FREE;
}

/* The numbers of hotplug's steps vary between kernels, so these go by the function's name. */
static enum line_kind parse_hotplug(const char *at, const char *end, struct event *event)
{
	const bool down = g_strstr_len(at, end - at, "(takedown_cpu");

	if (!down && !g_strstr_len(at, end - at, "(bringup_cpu") &&
	    !g_strstr_len(at, end - at, "(cpuhp_kick_ap_alive"))
		return LINE_OTHER;
	event->kind = down ? EVENT_CPU_OFFLINE : EVENT_CPU_ONLINE;
	return whole_if(field(at, end, "cpu: ", &event->value));
}

/*
 * "filename=FILE pid=N old_pid=N", "dst_root=N ... dst_path=PATH pid=N comm=NAME", "uid=N" or a
 * sighting.
 */
static enum line_kind parse_trait(const struct known_event *known, const char *at, const char *end,
				  struct event *event, const struct trace_facts *facts)
{
	const char *key = known->trait == TRAIT_EXE ? "filename=" : " dst_path=";
	const char *start = g_strstr_len(at, end - at, key);
	const char *name = known->trait == TRAIT_CGROUP ? last_key(at, end, " comm=") : NULL;
	const char *pid =
		start ? last_key(start, name && name > start ? name : end, " pid=") : NULL;
	struct trait_fields fields = { 0 };

	if (pid && pid >= start + strlen(key)) {
		fields.text = start + strlen(key);
		fields.length = (size_t)(pid - fields.text);
		field(pid, end, " pid=", &fields.number);
		field(at, start, "dst_root=", &fields.hierarchy);
	}
	if (known->trait == TRAITS && (fields.text = g_strstr_len(at, end - at, SIGHTING_MARK)))
		fields.length = (size_t)(end - fields.text);
	if (known->trait == TRAIT_UID && !field(at, end, "uid=", &fields.number))
		return LINE_OTHER;
	return trait_decode(known, &fields, facts->traits, event) ? LINE_EVENT : LINE_OTHER;
}

static enum line_kind parse_fields(const struct known_event *known, const char *at, const char *end,
				   struct event *event, const struct trace_facts *facts)
{
	event->kind = (uint8_t)known->kind;
	switch (known->kind) {
	case EVENT_SWITCH:
		return whole_if(payload_switch(at, end, event));
	case EVENT_MM_LOAD:
		return parse_tlb_flush(at, end);
	case EVENT_NEW_TASK:
		return whole_if(parse_new_task(at, end, event, facts));
	case EVENT_FORK:
		return whole_if(parse_fork(at, end, event));
	case EVENT_RENAME:
		return whole_if(parse_rename(at, end, event));
	case EVENT_WAKING:
	case EVENT_WOKEN:
		return whole_if(parse_wakeup(at, end, event));
	case EVENT_EXEC:
	case EVENT_TRAIT:
		return parse_trait(known, at, end, event, facts);
	case EVENT_PRCTL_ENTER:
	case EVENT_SECCOMP_ENTER:
		return whole_if(parse_arguments(at, end, event));
	case EVENT_PRCTL_EXIT:
	case EVENT_SECCOMP_EXIT:
		return whole_if(parse_result(at, end, event));
	case EVENT_PROBE:
		return parse_probe(at, known->probe, event, facts);
	case EVENT_VM_ENTRY:
		event->value = GUEST_AS_HOST;
		field(at, end, " spec_ctrl=", &event->value);
		return LINE_EVENT;
	case EVENT_JIT_ALLOC:
	case EVENT_JIT_FREE:
		return whole_if(parse_jit(at, end, event));
	case EVENT_CPU_ONLINE:
		return parse_hotplug(at, end, event);
	case EVENT_IDLE:
		return field(at, end, "state=", &event->value) ? LINE_EVENT : LINE_OTHER;
	default:
		return LINE_EVENT;
	}
}

/* The kernel prints a system call as "sys_NAME(...)" and "sys_NAME -> RESULT". */
static const struct known_event *system_call(const char **at)
{
	static const char *const names[][2] = { { "sys_prctl(", "sys_enter_prctl" },
						{ "sys_prctl -> ", "sys_exit_prctl" },
						{ "sys_seccomp(", "sys_enter_seccomp" },
						{ "sys_seccomp -> ", "sys_exit_seccomp" } };

	for (size_t i = 0; STARTS_WITH(*at, "sys_") && i < G_N_ELEMENTS(names); i++) {
		if (memcmp(*at, names[i][0], strlen(names[i][0])) == 0) {
			*at += strlen(names[i][0]);
			return known_event_named(names[i][1], strlen(names[i][1]));
		}
	}
	return NULL;
}

enum line_kind payload_event(const char *at, const char *end, struct event *event,
			     struct trace_facts *facts)
{
	const char *name_end = at;

	while (g_ascii_isalnum(*name_end) || *name_end == '_')
		name_end++;

	/* perf may add terms or modifiers: "NAME/call-graph=fp/:" or "NAME:k:". */
	const char *colon = *name_end == '/' || (*name_end == ':' && g_ascii_isalpha(name_end[1]))
				    ? scan_for(name_end + 1, end, ':')
				    : name_end;
	const struct known_event *known =
		colon && *colon == ':' ? known_event_named(at, (size_t)(name_end - at)) : NULL;

	facts->has_guests |= names_kvm_event(at);
	if (known)
		at = scan_spaces(colon + 1);
	else
		known = system_call(&at);

	const enum line_kind kind = event_is_wanted(known, facts)
					    ? parse_fields(known, at, end, event, facts)
					    : LINE_OTHER;

	facts->other_events += kind == LINE_OTHER;
	return kind;
}
