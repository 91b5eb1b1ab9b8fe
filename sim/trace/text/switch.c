/*
 * The fields of sched_switch, in any of three forms:
 *
 *     prev_comm=A prev_pid=1 prev_prio=120 prev_state=S ==> next_comm=B next_pid=2 next_prio=120
 *     the same with a number for the state and no arrow, from `trace-cmd report -R`
 *     A:1 [120] S ==> B:2 [120], from trace-cmd's and perf's plug-in
 */
#include "sim/trace/text/line.h"
#include "sim/trace/text/scan.h"

enum {
	KEY_SIZE = sizeof(" prev_pid") - 1
};

/*
 * Reads "NAME SIDE_pid=PID SIDE_prio=" and returns what follows. A name may hold the first of
 * those keys, but is too short to hold both.
 */
__attribute__((always_inline)) static inline const char *parse_side(const char *at, const char *end,
								    const char *pid_key,
								    const char *prio_key,
								    struct name *name, int32_t *pid)
{
	/* Beyond that is the rest of another line, joined to one that was cut. */
	end = MIN(end, at + 2 * NAME_SIZE + KEY_SIZE);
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

static inline void note_state(const char *at, struct event *event)
{
	uint64_t bits;

	state_from_letter(*at, event);
	if (G_LIKELY(!g_ascii_isdigit(*at)))
		return;
	bits = g_ascii_strtoull(at, NULL, 0);
	event->prev_is_dead = bits & (STATE_EXITED | STATE_DEAD_OR_PARKED);
	event->or_parked = !(bits & STATE_EXITED);
	event->prev_sleeps = bits & STATE_NOT_RUNNABLE;
}

static inline bool parse_keyed(const char *at, const char *end, struct event *event)
{
	uint64_t priority;

	at = parse_side(at, end, " prev_pid", " prev_prio=", &event->prev_name, &event->pid);
	at = at ? scan_number(at + (*at == '-'), &priority) : NULL;
	if (!at || !SKIP(at, " prev_state="))
		return false;
	note_state(at, event);
	at = scan_for(at, end, ' ');
	return at && (SKIP(at, " ==> next_comm=") || SKIP(at, " next_comm=")) &&
	       parse_side(at, end, " next_pid", " next_prio=", &event->next_name, &event->next_pid);
}

/* Returns what follows ":PID [PRIORITY]", if that stands at `colon`. */
static const char *parse_tail(const char *colon, int32_t *pid)
{
	const char *at = scan_pid(colon + 1, pid);
	uint64_t priority;

	at = at && SKIP(at, " [") ? scan_number(at + (*at == '-'), &priority) : NULL;
	return at && *at == ']' ? at + 1 : NULL;
}

/* The last colon is the one before the pid. */
static bool parse_incoming(const char *at, const char *end, struct event *event)
{
	const char *colon = end;

	while (colon > at && *colon != ':')
		colon--;
	if (*colon != ':' || colon - at >= NAME_SIZE || !parse_tail(colon, &event->next_pid))
		return false;
	scan_name(at, colon, &event->next_name);
	return true;
}

/* A name may hold anything short, so each colon is tried until the rest of the line fits. */
static bool parse_plugin(const char *at, const char *end, struct event *event)
{
	for (const char *colon = at; (colon = scan_for(colon, MIN(end, at + NAME_SIZE), ':'));
	     colon++) {
		const char *state = parse_tail(colon, &event->pid);
		const char *arrow = state && *state++ == ' ' ? scan_for(state, end, ' ') : NULL;

		if (arrow && SKIP(arrow, " ==> ") && parse_incoming(arrow, end, event)) {
			scan_name(at, colon, &event->prev_name);
			note_state(state, event);
			return true;
		}
	}
	return false;
}

bool payload_switch(const char *at, const char *end, struct event *event)
{
	const char *fields = at = *at == ' ' ? scan_spaces(at) : at;

	event->kind = EVENT_SWITCH;
	return (SKIP(fields, "prev_comm=") && parse_keyed(fields, end, event)) ||
	       parse_plugin(at, end, event);
}
