/* The command calibrate, for the command among the request's operands. */
#pragma once

#include "sim/live/program_report.h"
#include "sim/setup/request.h"

/*
 * A test passes a made-up machine in place of real_controls and workload_run(). Whatever it
 * returns, the result must be cleared.
 */
bool perform_calibrate_program(const struct request *request, const struct controls *controls,
			       workload_runner run, struct program_result *result, GError **error);
