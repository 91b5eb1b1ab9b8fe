/* Any struct table, for programs to read. */
#pragma once

#include "sim/base/json.h"
#include "sim/base/table.h"

/* An array with an object for each row. */
void table_json(const struct table *table, const char *key, struct json *json);

void table_csv(const struct table *table, GString *out);

/* That array, as the one member of an object. */
void table_json_alone(const struct table *table, const char *key, GString *out);
