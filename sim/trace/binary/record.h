/* One of the kernel's event records. */
#pragma once

#include "sim/trace/binary/formats.h"
#include "sim/trace/traits.h"

/* Hotplug's steps go by their function's name, which a record lacks. */
static inline bool record_can_hold(const struct known_event *known)
{
	return known->kind != EVENT_CPU_ONLINE;
}

/*
 * Fills in all but the time, the CPU and the tgid. Returns false for a record that plays no part
 * or is damaged, and counts that in `facts`.
 */
bool record_decode(const struct formats *formats, const uint8_t *record, size_t size,
		   struct event *event, struct trace_facts *facts);

/*
 * The same for a record whose format is known. `text` is for a trait's that is kept apart, or NULL.
 */
bool record_decode_as(const struct record_format *format, const uint8_t *record, size_t size,
		      const struct trait_fields *text, struct event *event,
		      struct trace_facts *facts);
