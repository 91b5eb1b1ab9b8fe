/* Any struct table, for programs or for people to read. */
#pragma once

#include "sim/base/json.h"
#include "sim/base/table.h"

/* An array with an object for each row. */
void table_json(const struct table *table, const char *key, struct json *json);

void table_csv(const struct table *table, GString *out);

/* That array, as the one member of an object. */
void table_json_alone(const struct table *table, const char *key, GString *out);

/* For people: a table that holds only text, with a paragraph on how to read it. */
void table_markdown(const struct table *table, const char *legend, GString *out);
void table_latex(const struct table *table, const char *legend, GString *out);

/* The same for a terminal. */
void table_grid(const struct table *table, GString *out);
