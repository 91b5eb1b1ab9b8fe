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

static void note_early(struct order *order, const struct event *event, struct trace_facts *facts)
{
	uint64_t *on_cpu = &order->last_on_cpu_ns[event->cpu % MAX_CPUS];
	/* Interrupts are off in a switch. */
	const uint64_t slack = event->kind == EVENT_SWITCH ? 0 : WRITING_NS;

	if (event->time_ns + slack < *on_cpu) {
		facts->steps_back++;
		order->back_ns += *on_cpu - event->time_ns;
		facts->has_broken_clock |= order->back_ns > HARMLESS_BACK_NS;
		order->last_ns = event->time_ns;
	} else if (event->time_ns + WRITING_NS < order->last_ns) {
		facts->cpus_out_of_order++;
		order->last_ns = event->time_ns;
	}
	*on_cpu = event->time_ns;
}

void order_watch(struct order *order, const struct event *events, size_t count,
		 struct trace_facts *facts)
{
	for (const struct event *event = events; event < events + count; event++) {
		uint64_t *on_cpu = &order->last_on_cpu_ns[event->cpu % MAX_CPUS];

		if (G_UNLIKELY(event->kind == EVENT_GAP))
			continue;
		if (G_LIKELY(event->time_ns >= order->last_ns && event->time_ns >= *on_cpu))
			order->last_ns = *on_cpu = event->time_ns;
		else
			note_early(order, event, facts);
	}
}
