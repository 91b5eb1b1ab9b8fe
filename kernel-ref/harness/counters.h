/*
 * A patch may add counters. They would give a search ever new states, so those that decide nothing
 * are left out of the state of requests.
 *
 * They are found by trial. The machine goes round a loop of common steps, and a counter is a word
 * that moves by the same amount in every round. It decides nothing if the loop issues the same
 * barriers and writes when all counters are put back after every step.
 */
#pragma once

#include <stdint.h>

/* After a boot. The memory is left as booted. */
void counters_find(void);

/* The value of a changed word, with any counter in it as it was after boot. */
uint64_t counters_leave_out(uint64_t address, uint64_t value);
