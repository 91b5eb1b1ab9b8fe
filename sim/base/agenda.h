/*
 * The next time for each of many things, and which comes first: a tournament tree. Equal times go
 * by number. It allocates nothing and takes no branch that depends on a time, unlike a GSequence.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The latest time. It leaves room to add 1, which settles a tie. */
#define NEVER (UINT64_MAX - 1)

struct appointment {
	uint64_t time;
	uint64_t id;
};

struct agenda {
	struct appointment *nodes; /* from 1; the leaves follow from `size` */
	uint32_t size;
};

/* Makes room for ids below `count`. New ones are never due. */
void agenda_reserve(struct agenda *agenda, uint32_t count);
void agenda_clear(struct agenda *agenda);

static inline struct appointment agenda_first(const struct agenda *agenda)
{
	return agenda->nodes[1];
}

static inline void agenda_set(struct agenda *agenda, uint32_t id, uint64_t time)
{
	struct appointment *nodes = agenda->nodes;
	struct appointment best = { time, id };
	size_t node = (size_t)agenda->size + id;

	if (nodes[node].time == time)
		return;
	for (nodes[node] = best; node > 1; nodes[node /= 2] = best) {
		const struct appointment rival = nodes[node ^ 1];
		const uint64_t loses = -(uint64_t)(rival.time < best.time + (node & 1));

		best.time ^= (best.time ^ rival.time) & loses;
		best.id ^= (best.id ^ rival.id) & loses;
	}
}
