/* The kernel's code: the changes that a boot makes to it, which of it has run, and its stubs. */
#pragma once

#include "memory.h"

/* From kernel.lds. The thunks are those of retpoline.S. */
extern uint8_t kernel_text_start[], thunks_start[], thunks_end[], kernel_text_end[];

static inline bool is_kernel_code(uint64_t address)
{
	return within(address, kernel_text_start,
		      (uintptr_t)kernel_text_end - (uintptr_t)kernel_text_start);
}

bool code_init(void);

/* Takes back every runner_poke(). */
void code_reset(void);

/* The compiler counts the lines of C. This is for assembly, which is seen by single-stepping. */
void code_note_run(uint64_t address);
bool code_has_run(uint64_t address);
void code_set_topic(uint32_t topic);

/* Two boots whose code has the same hash for a topic take the same way through it. */
void code_hash_paths(uint64_t hashes[REF_TOPICS]);

/* For a signal handler. Returns whether the fault was the first use of a stub, which now works. */
bool stub_fault(uint64_t address, uint64_t pc);

/* Lists the stubs that this topic has reached for the first time. */
void stubs_report(uint32_t topic, struct ref_health *health);
