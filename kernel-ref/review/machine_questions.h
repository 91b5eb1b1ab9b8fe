/*
 * The fixed questions (see answers.h) that are about the machine and not about tasks: idle states,
 * CPU hotplug, guests, kernel entry and the BPF JIT.
 */
#pragma once

#include "kernel-ref/review/answers.h"

struct named_cpu {
	const char *name;
	const char *variation; /* for hardware_of() */
};

void ask_machine_questions(GPtrArray *answers, const struct booter *booter);
