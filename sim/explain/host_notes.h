/*
 * Adds guests and JIT programs to the explanation of a sequence. The engine judges only tasks, so
 * these notes come from the host's own record of what has trained each predictor (see
 * sim/verify/residue.h).
 */
#pragma once

#include "sim/explain/explanation.h"
#include "sim/verify/host.h"

/* Adds their training, any exposure to it and the reason to the line of the step just taken. */
void host_annotate(struct explanation *explanation, struct explained_step *line,
		   const struct host *host, const struct step *step);
