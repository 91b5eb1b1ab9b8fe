/*
 * What a trace holds and can answer, read off a replay with the rows below and a breakdown by
 * process.
 */
#pragma once

#include "sim/trace/replay/replay.h"

enum inspected_row {
	INSPECTED_ON,
	INSPECTED_PRCTL,
	INSPECTED_SECCOMP,
	INSPECTED_RFC,
	INSPECTED_ROWS,
};

void inspect_report_table(const struct replay *replay, GString *out);
void inspect_report_json(const struct replay *replay, GString *out);

/* The processes. */
void inspect_report_csv(const struct replay *replay, GString *out);
