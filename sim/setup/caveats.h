/*
 * What the description of a traced machine leaves in doubt about each row, and what a row assumes.
 */
#pragma once

#include "sim/setup/traced_boot.h"
#include "sim/trace/replay/replay.h"

/* Adds to the request's caveats, once it has its rows. `version` is that of the what-ifs. */
void caveats_of_machine(const struct traced_boot *boot, const struct kernel_version *version,
			struct replay_request *request);

/* The same for its profiles, once it has those. */
void caveats_of_profiles(const struct traced_boot *boot, const struct kernel_version *version,
			 struct replay_request *request);
