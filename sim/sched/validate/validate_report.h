/* The views of an array of struct figure. Each appends to `out`. */
#pragma once

#include "sim/sched/validate/figures.h"

void validate_report_table(const GPtrArray *figures, GString *out);
void validate_report_json(const GPtrArray *figures, GString *out);
void validate_report_csv(const GPtrArray *figures, GString *out);
