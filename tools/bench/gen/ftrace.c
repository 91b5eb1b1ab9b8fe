/* The text of tracefs's `trace` file. printf() would take most of the benchmark's time. */
#include <string.h>

#include "tools/bench/gen/output.h"
#include "tools/bench/gen/writers.h"

enum {
	WRITE_SIZE = 64 * 1024,
	PID_WIDTH = 7,
};

static void put_text(GString *out, const char *text)
{
	put_bytes(out, text, strlen(text));
}

static void put_padding(GString *out, size_t used, size_t width, char fill)
{
	for (; used < width; used++)
		g_string_append_c(out, fill);
}

/* Aligned to the right in `width`. Returns the number of digits. */
static size_t put_decimal(GString *out, uint64_t value, size_t width, char fill)
{
	char digits[sizeof("18446744073709551615")];
	size_t count = 0;

	do {
		digits[sizeof(digits) - ++count] = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	put_padding(out, count, width, fill);
	put_bytes(out, digits + sizeof(digits) - count, count);
	return count;
}

static const char *state_text(enum task_state state)
{
	switch (state) {
	case STATE_RUNNABLE:
		return "R";
	case STATE_SLEEPING:
		return "S";
	case STATE_BLOCKED:
		return "D";
	case STATE_DEAD:
		return "X";
	case STATE_ZOMBIE:
		return "Z";
	case STATE_IDLE_WORKER:
		return "I";
	case STATE_PREEMPTED:
		return "R+";
	}
	g_assert_not_reached();
}

static void put_context(GString *out, const struct task_switch *event)
{
	const char *comm = event->prev.pid ? event->prev.comm : "<idle>";
	const uint64_t us = event->ns / NS_PER_US;

	put_padding(out, strlen(comm), COMM_SIZE, ' ');
	put_text(out, comm);
	put_text(out, "-");
	put_padding(out, put_decimal(out, event->prev.pid, 0, ' '), PID_WIDTH, ' ');
	put_text(out, " [");
	put_decimal(out, event->cpu, 3, '0');
	put_text(out, "] d..2. ");
	put_decimal(out, us / G_USEC_PER_SEC, 5, ' ');
	put_text(out, ".");
	put_decimal(out, us % G_USEC_PER_SEC, 6, '0');
}

static void put_line(GString *out, const struct task_switch *event)
{
	put_context(out, event);
	put_text(out, ": sched_switch: prev_comm=");
	put_text(out, event->prev.comm);
	put_text(out, " prev_pid=");
	put_decimal(out, event->prev.pid, 0, ' ');
	put_text(out, " prev_prio=");
	put_decimal(out, DEFAULT_PRIO, 0, ' ');
	put_text(out, " prev_state=");
	put_text(out, state_text(event->prev_state));
	put_text(out, " ==> next_comm=");
	put_text(out, event->next.comm);
	put_text(out, " next_pid=");
	put_decimal(out, event->next.pid, 0, ' ');
	put_text(out, " next_prio=");
	put_decimal(out, DEFAULT_PRIO, 0, ' ');
	put_text(out, "\n");
}

struct totals write_ftrace(const struct plan *plan)
{
	g_autoptr(Schedule) schedule = schedule_new(plan);
	g_autoptr(GString) out = g_string_new("# tracer: nop\n#\n");
	struct task_switch event;

	g_string_append_printf(out, "# entries-in-buffer/entries-written: %u/%u   #P:%u\n#\n",
			       plan->switches, plan->switches, plan->cpus);
	while (schedule_next(schedule, &event)) {
		put_line(out, &event);
		if (out->len >= WRITE_SIZE)
			output_write(out);
	}
	output_write(out);
	return schedule_totals(schedule);
}
