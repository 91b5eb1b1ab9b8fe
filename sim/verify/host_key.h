/*
 * The key of a host: all that its future depends on, as bytes that a search can compare.
 *
 * Threads are put in the order of their vCPUs, and address spaces are numbered as they occur, so
 * that it matters little which thread came first. The shadow predictors are left out, because the
 * search of a host does not judge one task's training of another. Nothing is ever unpacked from
 * this key.
 */
#pragma once

#include "sim/verify/host.h"
#include "sim/verify/state.h"

enum {
	HOST_MAX_THREADS = 3
};

struct host_key {
	_Alignas(uint64_t) struct thread_key {
		struct saved_thread saved;
		uint8_t mm;  /* 0 at an empty position */
		uint8_t cpu; /* counted from 1, or 0 if the thread is not running */
	} threads[HOST_MAX_THREADS];
	struct cpu_key {
		struct saved_cpu saved;
		struct saved_mms mms;
		struct leftovers leftovers[SEARCH_ROWS];
	} cpus[WORLD_MAX_CPUS];
	rowset dirty;
	uint8_t loaded; /* this and `classic` have a bit for each of the JIT's slots */
	uint8_t classic;
};

/* For a host of two rows whose threads have made no request, and neither exec nor exit. */
void host_key_of(const struct host *host, struct host_key *key);
