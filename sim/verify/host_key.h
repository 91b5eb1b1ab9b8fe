/*
 * All that a host's future depends on, as bytes that a search can compare.
 *
 * Threads are put in the order of their vCPUs, and address spaces numbered as they occur, so
 * that it matters little which thread came first. Nothing is ever unpacked from a key.
 */
#pragma once

#include "sim/verify/host.h"
#include "sim/verify/state.h"

enum {
	HOST_MAX_THREADS = 3
};

struct host_key {
	_Alignas(uint64_t) struct thread_key {
		struct ibpb_thread rows[SEARCH_ROWS];
		uint8_t mm; /* 0 at an empty position */
		uint8_t cpu;
		uint8_t vcpu_cpu;
		bool in_run;
	} threads[HOST_MAX_THREADS];
	struct cpu_key {
		struct ibpb_cpu kernel;
		uint8_t loaded_mm;
		uint8_t vcpu;
		uint8_t msr;
		bool ibpb_exit_to_user;
		uint8_t guests;
		uint8_t programs;
		uint8_t freed;
	} cpus[WORLD_MAX_CPUS][SEARCH_ROWS];
	struct ibpb_global globals[SEARCH_ROWS];
	struct ibpb_thread idle[SEARCH_ROWS];
	bool dirty[SEARCH_ROWS];
	uint8_t loaded; /* both by slot */
	uint8_t classic;
};

/* For a host of two rows whose threads have made no request, and neither exec nor exit. */
void host_key_of(const struct host *host, struct host_key *key);
