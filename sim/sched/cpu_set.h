/* Sets of CPUs, as wide as the simulated machine. */
#pragma once

#include <glib.h>

#include "sim/core/engine.h"

typedef uint64_t *cpu_set;

static inline uint32_t cpu_set_words(uint32_t cpus)
{
	return (cpus + 63) / 64;
}

static inline cpu_set cpu_set_new(uint32_t cpus)
{
	return g_new0(uint64_t, cpu_set_words(cpus));
}

static inline bool cpu_set_has(const uint64_t *set, uint32_t cpu)
{
	return set[cpu / 64] >> cpu % 64 & 1;
}

static inline void cpu_set_put(cpu_set set, uint32_t cpu, bool member)
{
	set[cpu / 64] = (set[cpu / 64] & ~(UINT64_C(1) << cpu % 64)) | (uint64_t)member << cpu % 64;
}

/* The lowest CPU from `from` up that is in both, or NO_CPU. */
static inline int32_t cpu_set_next(const uint64_t *one, const uint64_t *other, uint32_t from,
				   uint32_t cpus)
{
	uint64_t mask = UINT64_MAX << from % 64;

	for (uint32_t word = from / 64; word < cpu_set_words(cpus); word++, mask = UINT64_MAX)
		if (one[word] & other[word] & mask)
			return (int32_t)(64 * word) +
			       __builtin_ctzll(one[word] & other[word] & mask);
	return NO_CPU;
}

#define for_each_cpu_in(cpu, one, other, cpus)                               \
	for (int32_t cpu = cpu_set_next(one, other, 0, cpus); cpu != NO_CPU; \
	     cpu = cpu_set_next(one, other, (uint32_t)cpu + 1, cpus))
