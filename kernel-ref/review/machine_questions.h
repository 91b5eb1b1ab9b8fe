/*
 * The fixed questions (see answers.h) that are about the machine and not about tasks: idle states,
 * CPU hotplug, guests, kernel entry and the BPF JIT.
 */
#pragma once

#include "kernel-ref/review/answers.h"

/* For a struct hardware with every control. */
#define MITIGABLE .ibpb = true, .stibp = true, .ibrs = true, .ssbd = true, .ssbd_in_spec_ctrl = true

void ask_machine_questions(GPtrArray *answers, const struct booter *booter);
