#include "sim/trace/order.h"

enum {
	/*
	 * An event gets its time before it is written, so one in an interrupt may overtake it, and
	 * so may one on another CPU if the trace is read while it is recorded.
	 */
	WRITING_NS = 100000,
	/* Clocks that are corrected step back by less, which no time that we report would show. */
	HARMLESS_BACK_NS = 1000000,
};

/* Returns whether it counts. Later events are then compared with it, so that it counts once. */
static bool note_early(struct order *order, const struct event *event, uint64_t last_ns,
		       struct trace_facts *facts)
{
	const uint64_t on_cpu = order->last_on_cpu_ns[event->cpu % MAX_CPUS];
	/* Interrupts are off in a switch. */
	const uint64_t slack = event->kind == EVENT_SWITCH ? 0 : WRITING_NS;

	if (event->time_ns + slack < on_cpu) {
		facts->steps_back++;
		order->back_ns += on_cpu - event->time_ns;
		facts->has_broken_clock |= order->back_ns > HARMLESS_BACK_NS;
		return true;
	}

	const bool is_overtaken = event->time_ns + WRITING_NS < last_ns;

	facts->cpus_out_of_order += is_overtaken;
	return is_overtaken;
}

void order_watch(struct order *order, const struct event *events, size_t count,
		 struct trace_facts *facts)
{
	uint64_t last_ns = order->last_ns;

	for (const struct event *event = events; event < events + count; event++) {
		uint64_t *on_cpu = &order->last_on_cpu_ns[event->cpu % MAX_CPUS];

		if (G_UNLIKELY(event->kind == EVENT_GAP || event->kind == EVENT_TRAIT))
			continue;
		if (G_LIKELY(event->time_ns >= last_ns && event->time_ns >= *on_cpu) ||
		    note_early(order, event, last_ns, facts))
			last_ns = event->time_ns;
		*on_cpu = event->time_ns;
	}
	order->last_ns = last_ns;
}
