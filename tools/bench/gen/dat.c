/*
 * trace.dat, version 6: see trace-cmd.dat.v6(5). Each CPU's ring-buffer pages lie together, so one
 * pass through the schedule measures them, and a second writes each page to its place.
 */
#include "tools/bench/gen/output.h"
#include "tools/bench/gen/tracepoint.h"
#include "tools/bench/gen/writers.h"

enum {
	TYPE_BITS = 5,
	DELTA_BITS = 27,
	TYPE_TIME_EXTEND = 30,
	TYPE_SWITCH = SWITCH_PAYLOAD_SIZE / 4, /* a short entry's type is its length in words */
	ENTRY_SIZE = 4 + SWITCH_PAYLOAD_SIZE,
	TIME_EXTEND_SIZE = 8,
	PAGE_ROOM = RING_PAGE_SIZE - RING_PAGE_HEADER_SIZE,
	OPTION_END = 0,
	OPTION_TRACE_CLOCK = 4,
};

enum pass {
	PASS_MEASURE,
	PASS_WRITE,
};

struct ring {
	GString *entries; /* of the page being filled */
	uint64_t page_ns;
	uint64_t last_ns;
	uint64_t start; /* in the file */
	uint64_t size;	/* of the pages finished in this pass */
};

static void finish_page(struct ring *ring, enum pass pass)
{
	if (ring->entries->len == 0)
		return;
	if (pass == PASS_WRITE) {
		g_autoptr(GString) page = g_string_sized_new(RING_PAGE_SIZE);

		put_u64(page, ring->page_ns);
		put_u64(page, ring->entries->len);
		put_bytes(page, ring->entries->str, ring->entries->len);
		put_zeros(page, RING_PAGE_SIZE - page->len);
		output_seek(ring->start + ring->size);
		output_write(page);
	}
	ring->size += RING_PAGE_SIZE;
	g_string_truncate(ring->entries, 0);
}

/* Keeps the low DELTA_BITS of the delta. */
static void put_entry_header(GString *out, uint32_t type, uint64_t delta)
{
	put_u32(out, (uint32_t)(delta << TYPE_BITS) | type);
}

static void add_switch(struct ring *ring, const struct task_switch *event, enum pass pass)
{
	uint64_t delta = event->ns - ring->last_ns;
	const size_t needed = ENTRY_SIZE + (delta >> DELTA_BITS ? TIME_EXTEND_SIZE : 0);

	if (ring->entries->len + needed > PAGE_ROOM)
		finish_page(ring, pass);
	if (ring->entries->len == 0) {
		ring->page_ns = event->ns;
		delta = 0;
	} else if (delta >> DELTA_BITS) {
		put_entry_header(ring->entries, TYPE_TIME_EXTEND, delta);
		put_u32(ring->entries, (uint32_t)(delta >> DELTA_BITS));
		delta = 0;
	}
	put_entry_header(ring->entries, TYPE_SWITCH, delta);
	put_switch_payload(ring->entries, event);
	ring->last_ns = event->ns;
}

static struct totals fill_rings(const struct plan *plan, struct ring *rings, enum pass pass)
{
	g_autoptr(Schedule) schedule = schedule_new(plan);
	struct task_switch event;

	for (uint32_t cpu = 0; cpu < plan->cpus; cpu++)
		rings[cpu] =
			(struct ring){ .entries = g_string_new(NULL), .start = rings[cpu].start };
	while (schedule_next(schedule, &event))
		add_switch(&rings[event.cpu], &event, pass);
	for (uint32_t cpu = 0; cpu < plan->cpus; cpu++) {
		finish_page(&rings[cpu], pass);
		g_string_free(g_steal_pointer(&rings[cpu].entries), true);
	}
	return schedule_totals(schedule);
}

/* Also gives each measured ring its place in the file. */
static void write_header(const struct plan *plan, struct ring *rings)
{
	static const char clock[] = "[local]\n";
	g_autoptr(GString) out = g_string_new(NULL);

	put_tracing_data(out, "6", plan);
	put_u32(out, plan->cpus);
	put_string(out, "options  ");
	put_u16(out, OPTION_TRACE_CLOCK);
	put_u32(out, sizeof(clock));
	put_string(out, clock);
	put_u16(out, OPTION_END);
	put_string(out, "flyrecord");

	const size_t table_size = 2 * sizeof(uint64_t) * plan->cpus;
	const size_t clock_size = sizeof(uint64_t) + sizeof(clock) - 1;
	const uint64_t header_size = round_up(out->len + table_size + clock_size, RING_PAGE_SIZE);
	uint64_t start = header_size;

	for (uint32_t cpu = 0; cpu < plan->cpus; cpu++) {
		rings[cpu].start = start;
		put_u64(out, start);
		put_u64(out, rings[cpu].size);
		start += rings[cpu].size;
	}
	put_counted(out, clock);
	put_zeros(out, header_size - out->len);
	output_write(out);
}

struct totals write_dat(const struct plan *plan)
{
	/* First, so that a pipe is refused before any work is done. */
	output_seek(0);

	struct ring *rings = g_new0(struct ring, plan->cpus);

	fill_rings(plan, rings, PASS_MEASURE);
	write_header(plan, rings);

	const struct totals totals = fill_rings(plan, rings, PASS_WRITE);

	g_free(rings);
	return totals;
}
