/*
 * Carries out the privileged instructions that user space cannot, and counts what they do. Where a
 * protection is made of ordinary instructions, as an RSB fill is, it single-steps the code.
 */
#pragma once

#include "registers.h"

/* A step begins with interrupts off. */
void processor_begin(bool stepped);

/* Fills in the moments, the controls and the barriers. */
void processor_end(uint32_t cpu, struct ref_effect *effect);

/* For a signal handler. Returns false if the instruction is not one of ours. */
bool processor_emulate(greg_t *registers);

/* Likewise, at a single-step trap. */
void processor_stepped(greg_t *registers);
