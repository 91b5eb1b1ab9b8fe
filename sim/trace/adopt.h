/* Completes a machine file with what a trace itself says of its machine. */
#pragma once

#include "sim/machine/machine.h"
#include "sim/trace/event.h"

/* Takes the tasks and the cores from a trace that has them, where the machine has none. */
void machine_adopt(struct machine *machine, const struct trace_facts *facts);
