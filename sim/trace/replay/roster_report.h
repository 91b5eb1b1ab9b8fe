/* Inspect's account of a roster: each process apart, and the patterns that would select some. */
#pragma once

#include "sim/base/json.h"

void roster_report_table(const GArray *roster, GString *out);

/* The members "instances" and "patterns". */
void roster_report_json(const GArray *roster, struct json *json);
