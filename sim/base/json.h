/* Writes indented JSON. `key` is NULL at the top and inside an array. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct json {
	GString *out;
	uint32_t depth;
	bool has_items;
};

void json_open_object(struct json *json, const char *key);
void json_close_object(struct json *json);
void json_open_array(struct json *json, const char *key);
void json_close_array(struct json *json);

/* Any bytes, made printable; NULL gives null. */
void json_string(struct json *json, const char *key, const char *bytes);
void json_bool(struct json *json, const char *key, bool value);
void json_count(struct json *json, const char *key, uint64_t value);
/* `strings` ends with NULL, or is NULL. */
void json_strings(struct json *json, const char *key, char *const *strings);
void json_null(struct json *json, const char *key);

/* null unless `known`. */
void json_count_if(struct json *json, const char *key, bool known, uint64_t value);
void json_number_if(struct json *json, const char *key, bool known, double value);
