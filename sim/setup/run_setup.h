/* From the arguments of `ibpbsim run` to its result, for run and validate. */
#pragma once

#include "sim/sched/run.h"
#include "tools/ibpbsim/cli.h"

/* With --db, a result that could not be stored is returned all the same, and the error is set. */
struct run *run_from_arguments(char ***argv, enum format *format, GError **error);
