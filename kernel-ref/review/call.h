/*
 * A call asks the runner (see build/build.h) to perform one operation, such as a switch or a prctl.
 * This module turns the engine's records into the runner's request, and the reply back into those
 * records. The running thread is the one on the CPU, and the subject is the thread that the
 * operation is about, which may be the same one.
 */
#pragma once

#include "kernel-ref/review/connection.h"
#include "sim/core/kernel.h"

struct call {
	enum ref_op op;
	struct ibpb_cpu *cpu;
	struct ibpb_thread *running;
	struct ibpb_thread *subject;
	struct scene scene;
	ibpb_mm new_mm;
	uint64_t which;
	uint64_t value;
	bool is_stepped; /* so that RSB fills are seen */
};

/* Stores the state that the call leaves, and adds its barrier and writes to the exchange. */
struct ref_answer call_perform(const struct kernel *kernel, const struct step *step,
			       struct exchange *exchange, const struct call *call);

/* What the call would do. Nothing is stored. */
struct ref_answer call_try(const struct kernel *kernel, const struct step *step,
			   const struct exchange *exchange, const struct call *call);

/* The subject alone, running on a CPU, for a step that the real machine did not take. */
struct call call_aside(enum ref_op op, struct ibpb_cpu *cpu, struct ibpb_thread *subject,
		       ibpb_mm loaded, ibpb_mm mm);
