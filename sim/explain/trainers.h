/*
 * A trainer is an address space that has run on a CPU since the last IBPB there. The shadow
 * predictor keeps only enough about trainers to judge a task. This log gives each address space a
 * name and remembers the latest few trainers, so that an explanation can list them.
 */
#pragma once

#include <glib.h>

#include "sim/core/engine.h"

struct trainers_log;

struct trainers_log *trainers_new(void);
void trainers_free(struct trainers_log *log);

/*
 * `owner` is the name of the process that the step is about. Its address space goes by that name,
 * with a prime for each exec.
 */
void trainers_observe(struct trainers_log *log, const struct engine *engine,
		      const struct step *step, const struct outcome *outcome, const char *owner);

const char *trainers_mm_name(const struct trainers_log *log, ibpb_mm mm);

/* The latest few. A star marks one that trained as a possible attacker. */
char *trainers_text(const struct trainers_log *log, uint32_t cpu, uint32_t row);
