/*
 * The views of an explanation: a table for people, and JSON and CSV for programs. Each function
 * appends its text to `out`.
 */
#pragma once

#include "sim/explain/explanation.h"

void explain_report_table(const struct explanation *explanation, GString *out);
void explain_report_json(const struct explanation *explanation, GString *out);

/* One line for each step and policy. */
void explain_report_csv(const struct explanation *explanation, GString *out);
