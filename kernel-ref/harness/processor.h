/* Carries out the privileged instructions that fault in user space, and notes what they do. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#include "protocol.h"

/* A step begins with interrupts off. */
void processor_begin(void);

/* Fills in the reply's moments and rsb_entries. Returns whether the step has paused. */
bool processor_end(struct ref_reply *reply);

/* For a signal handler. Returns false if the instruction is not one of ours. */
bool processor_emulate(greg_t *registers);

/* Likewise, at a single-step trap. Returns false if none was asked for. */
bool processor_stepped(const greg_t *registers);
