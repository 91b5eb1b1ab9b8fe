/* The views of a replay. Each appends to `out`. */
#pragma once

#include "sim/base/json.h"
#include "sim/trace/replay/replay.h"

/* Of a line in a breakdown by role or by domain. */
const char *replay_class_name(const struct replay *replay, enum split split, int32_t id);

void replay_report_table(const struct replay *replay, GString *out);
void replay_report_json(const struct replay *replay, GString *out);

/* Its "trace" object alone. */
void replay_json_trace(struct json *json, const struct replay *replay);

/* One table: the breakdown if there is one, and else the policies. */
void replay_report_csv(const struct replay *replay, GString *out);

/* What CSV has no place for: labels, probes and notes, in words. */
void replay_report_remarks(const struct replay *replay, GString *out);
