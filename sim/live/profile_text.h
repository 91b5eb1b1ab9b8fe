/* The CPU profiles that calibrate writes. `root` is as in host.h, and `cpu` was timed. */
#pragma once

#include "sim/base/draft.h"
#include "sim/live/calibration.h"
#include "sim/live/program_calibration.h"

extern const struct output_kind calibrated_profile;

char *ring_profile(const struct calibration *calibration, const char *root, uint32_t cpu);

/* `program` is from workload_name(). */
char *program_profile(const struct program_calibration *calibration, const char *program,
		      const char *root, uint32_t cpu);
