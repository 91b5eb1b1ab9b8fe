/* From the arguments of `ibpbsim run` to its result, for run and validate. */
#pragma once

#include "sim/sched/run.h"
#include "tools/cli.h"

struct run *run_from_arguments(char ***argv, enum format *format, GError **error);
