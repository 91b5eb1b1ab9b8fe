/* One of the kernel's event records. */
#pragma once

#include "sim/trace/binary/formats.h"

/*
 * Fills in all but the time, the CPU and the tgid. Returns false for a record that plays no part
 * or is damaged, and counts that in `facts`.
 */
bool record_decode(const struct formats *formats, const uint8_t *record, size_t size,
		   struct event *event, struct trace_facts *facts);
