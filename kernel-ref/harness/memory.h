/*
 * The kernel's memory, with a way back to two earlier states: as loaded, and as booted.
 *
 * Pages are write-protected until they are first written. So only the few that a step touches need
 * to be compared or restored, and state that a patch adds needs no declaration.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "services.h"

enum {
	PAGE = 4096
};

/* From kernel.lds. The data is in this order: per CPU, global, the shim's objects, __initdata. */
extern uint8_t data_start[], per_cpu_start[], per_cpu_end[], globals_end[], init_data_start[],
	data_end[];

static inline bool within(uint64_t address, const void *start, uint64_t size)
{
	return address - (uintptr_t)start < size;
}

static inline uint64_t mix(uint64_t hash, uint64_t value)
{
	return ((hash ^ hash >> 29) + value) * 0x9e3779b97f4a7c15;
}

/* Zeroed. The runner ends if there is no memory. */
void *allocate(size_t size);

bool memory_init(void);

/* For a signal handler. Returns whether the fault was a first write, which can now be repeated. */
bool memory_fault(uint64_t address);

/* Goes back to the state as loaded. */
void memory_reset(void);

/* From now on, changes are reckoned from the present state. */
void memory_mark_booted(void);

/* Goes back to the state as booted. */
void memory_revert(void);

/* The words that differ from the state as booted, or else as loaded. Valid until the next call. */
const struct ref_word *memory_changes(uint32_t *count);

/* A quicker memory_revert(), for when nothing has been written since memory_changes(). */
void memory_undo_changes(void);

/* Write-protects the pages that are as they were booted, so that later steps skip them. */
void memory_cool(void);

/* What a word that has changed was before. */
uint64_t memory_original(uint64_t address);

void memory_apply(const struct ref_word *words, uint32_t count);
