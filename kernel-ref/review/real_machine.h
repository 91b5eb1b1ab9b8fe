/*
 * Runs real kernel code for the steps that are about the machine and not about tasks: idle states,
 * CPU hotplug, guests, kernel entry and the BPF JIT. Where a trace's count does not come from
 * the tree's code alone, the review says so.
 */
#pragma once

#include "kernel-ref/review/call.h"

/* Replaces what `kernel` has from its model by what the runner has chosen at boot. */
void real_machine_adopt_choices(struct kernel *kernel, struct connection *without_ibrs_off);

/* `call` has all but its op. Other kinds of step are ignored. */
void real_machine_step(const struct kernel *kernel, const struct step *step,
		       struct exchange *exchange, struct call *call);

/* What stands in for the tree's code at a kind of step, as a sentence; or NULL if nothing does. */
const char *real_machine_stand_in(const struct kernel *kernel, enum step_kind kind);
