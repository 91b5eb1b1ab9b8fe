/* What calibrate has measured, and how well its profile predicts other rings. */
#pragma once

#include "sim/base/json.h"
#include "sim/live/calibration.h"

struct calibrate_result {
	const char *path; /* of the profile */
	struct calibration calibration;
	/* Of the trials from FITTED_TRIALS on. */
	double predicted_ns[TRIALS];
	char *commands[TRIALS];
};

void calibrate_result_clear(struct calibrate_result *result);

void calibrate_report_table(const struct calibrate_result *result, GString *out);
void calibrate_report_json(const struct calibrate_result *result, GString *out);
void calibrate_report_csv(const struct calibrate_result *result, GString *out);

/* These also serve the views of a program's calibration. A NULL estimate gives null. */
void calibrate_put_cost(GString *out, const char *lead, const struct estimate *cost,
			const char *of);
void calibrate_json_estimate(struct json *json, const char *key, const struct estimate *estimate);
