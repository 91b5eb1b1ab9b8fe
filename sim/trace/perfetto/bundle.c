#include "sim/trace/perfetto/bundle.h"

enum {
	BUNDLE_CPU = 1,
	BUNDLE_LOST_EVENTS = 3,
	BUNDLE_COMPACT = 4,
	BUNDLE_CLOCK = 5,
	BUNDLE_ERROR = 8,
	BUNDLE_PREVIOUS_END = 10,

	COMPACT_TIMES = 1,
	COMPACT_STATES = 2,
	COMPACT_PIDS = 3,
	COMPACT_NAME = 5,
	COMPACT_NAME_INDEXES = 6,
	COMPACT_WAKING_TIMES = 7,
	COMPACT_WAKING_PIDS = 8,
	COMPACT_WAKING_PRIORITIES = 10,
	COMPACT_WAKING_FLAGS = 12,

	CLOCK_UNKNOWN = 1, /* all others count nanoseconds */
};

/* Any bytes are a list of numbers, so damage shows only as lists of unequal length. */
static bool open_compact(struct bundle *bundle)
{
	struct compact_switches *switches = &bundle->switches;
	struct wire compact = bundle->compact;

	for (struct wire_field field; wire_next(&compact, &field);) {
		if (field.number == COMPACT_TIMES)
			switches->times = field.bytes;
		else if (field.number == COMPACT_STATES)
			switches->states = field.bytes;
		else if (field.number == COMPACT_PIDS)
			switches->pids = field.bytes;
		else if (field.number == COMPACT_NAME_INDEXES)
			switches->name_indexes = field.bytes;
		else if (field.number == COMPACT_WAKING_TIMES)
			bundle->wakings.times = field.bytes;
		else if (field.number == COMPACT_WAKING_PIDS)
			bundle->wakings.pids = field.bytes;
		else if (field.number == COMPACT_WAKING_PRIORITIES)
			bundle->wakings.priorities = field.bytes;
		else if (field.number == COMPACT_WAKING_FLAGS)
			bundle->wakings.flags = field.bytes;
	}

	const size_t count = wire_count(switches->times);

	return !compact.is_damaged && wire_count(switches->states) == count &&
	       wire_count(switches->pids) == count && wire_count(switches->name_indexes) == count;
}

bool bundle_open(struct bundle *bundle, struct wire content)
{
	struct wire rest = content;

	*bundle = (struct bundle){ 0 };
	for (struct wire_field field; wire_next(&content, &field); rest = content) {
		while (field.number == BUNDLE_EVENT &&
		       wire_take_bytes(&content, BUNDLE_EVENT, &(struct wire){ 0 }))
			;
		if (field.number == BUNDLE_EVENT && !bundle->events.at)
			bundle->events = rest;
		else if (field.number == BUNDLE_DESCRIPTOR && !bundle->descriptors.at)
			bundle->descriptors = rest;
		else if (field.number == BUNDLE_CPU)
			bundle->cpu = (uint32_t)MIN(field.value, UINT32_MAX);
		else if (field.number == BUNDLE_LOST_EVENTS)
			bundle->follows_loss = field.value;
		else if (field.number == BUNDLE_COMPACT)
			bundle->compact = field.bytes;
		else if (field.number == BUNDLE_CLOCK)
			bundle->has_unknown_clock = field.value == CLOCK_UNKNOWN;
		else if (field.number == BUNDLE_ERROR)
			bundle->has_error = true;
		else if (field.number == BUNDLE_PREVIOUS_END)
			bundle->previous_end_ns = field.value;
	}
	return !content.is_damaged && open_compact(bundle);
}

void bundle_names(const struct bundle *bundle, GArray *names)
{
	struct wire compact = bundle->compact;
	guint count = 0;

	for (struct wire_field field; wire_seek(&compact, COMPACT_NAME, &field); count++) {
		if (count == names->len)
			g_array_set_size(names, 2 * count + 1);
		g_array_index(names, struct name, count) = wire_name(field.bytes);
	}
	g_array_set_size(names, count);
}

uint64_t compact_waking_ns(const struct compact_wakings *wakings)
{
	struct wire times = wakings->times;

	if (!wire_size(times))
		return UINT64_MAX;

	const uint64_t time_ns = wakings->time_ns + wire_varint(&times);

	return MIN(time_ns, INT64_MAX);
}

static uint64_t take_or(struct wire *list, uint64_t otherwise)
{
	return wire_size(*list) ? wire_varint(list) : otherwise;
}

struct event compact_take_waking(struct compact_wakings *wakings)
{
	wakings->time_ns += wire_varint(&wakings->times);
	return (struct event){
		.time_ns = MIN(wakings->time_ns, INT64_MAX),
		.kind = EVENT_WAKING,
		.in_interrupt = take_or(&wakings->flags, 0) & TRACE_FLAG_HARDIRQ,
		.subject = (int32_t)(take_or(&wakings->pids, 0) & INT32_MAX),
		.kernel_priority = (int32_t)take_or(&wakings->priorities, NORMAL_PRIORITY),
	};
}

uint64_t bundle_last_waking_ns(const struct bundle *bundle)
{
	uint64_t time_ns = 0;

	for (struct wire times = bundle->wakings.times; wire_size(times);)
		time_ns += wire_varint(&times);
	return time_ns;
}
