/* Real kernel code at the steps that no search takes: idle, hotplug, guests, entry and the JIT. */
#pragma once

#include "kernel-ref/review/call.h"

/* Replaces what `kernel` has from its model by what the runner has chosen at boot. */
void real_machine_adopt_choices(struct kernel *kernel, struct connection *without_ibrs_off);

/* `call` has all but its op. Other kinds of step are ignored. */
void real_machine_step(const struct kernel *kernel, const struct step *step,
		       struct exchange *exchange, struct call *call);

/* What stands in for the tree's code at a kind of step, as a sentence; or NULL if nothing does. */
const char *real_machine_stand_in(const struct kernel *kernel, enum step_kind kind);
