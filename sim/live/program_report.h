/* What calibrate has measured of a program of the user's. */
#pragma once

#include "sim/live/program_calibration.h"

struct program_result {
	const char *path; /* of the profile */
	char *program;
	char *cpu_name;
	uint32_t cpu;
	const char *core_kind; /* as from host_core_kind() */
	struct program_calibration calibration;
};

void program_result_clear(struct program_result *result);

void program_report_table(const struct program_result *result, GString *out);
void program_report_json(const struct program_result *result, GString *out);
void program_report_csv(const struct program_result *result, GString *out);
