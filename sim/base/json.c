#include "sim/base/json.h"

#include <inttypes.h>

#include "sim/base/text.h"

static void append_quoted(GString *out, const char *bytes)
{
	g_autofree char *text = text_printable(bytes);

	g_string_append_c(out, '"');
	for (const char *at = text; *at; at++) {
		if (*at == '"' || *at == '\\')
			g_string_append_c(out, '\\');
		g_string_append_c(out, *at);
	}
	g_string_append_c(out, '"');
}

static void new_line(const struct json *json)
{
	g_string_append_printf(json->out, "\n%*s", (int)json->depth * 2, "");
}

static GString *item(struct json *json, const char *key)
{
	if (json->has_items)
		g_string_append_c(json->out, ',');
	if (json->depth)
		new_line(json);
	if (key) {
		append_quoted(json->out, key);
		g_string_append(json->out, ": ");
	}
	json->has_items = true;
	return json->out;
}

static void open_with(struct json *json, const char *key, const char *bracket)
{
	g_string_append(item(json, key), bracket);
	json->depth++;
	json->has_items = false;
}

static void close_with(struct json *json, const char *bracket)
{
	json->depth--;
	if (json->has_items)
		new_line(json);
	g_string_append(json->out, bracket);
	json->has_items = true;
	if (!json->depth)
		g_string_append_c(json->out, '\n');
}

void json_open_object(struct json *json, const char *key)
{
	open_with(json, key, "{");
}

void json_close_object(struct json *json)
{
	close_with(json, "}");
}

void json_open_array(struct json *json, const char *key)
{
	open_with(json, key, "[");
}

void json_close_array(struct json *json)
{
	close_with(json, "]");
}

void json_null(struct json *json, const char *key)
{
	g_string_append(item(json, key), "null");
}

void json_string(struct json *json, const char *key, const char *bytes)
{
	if (bytes)
		append_quoted(item(json, key), bytes);
	else
		json_null(json, key);
}

void json_bool(struct json *json, const char *key, bool value)
{
	g_string_append(item(json, key), value ? "true" : "false");
}

void json_count(struct json *json, const char *key, uint64_t value)
{
	g_string_append_printf(item(json, key), "%" PRIu64, value);
}

void json_count_if(struct json *json, const char *key, bool known, uint64_t value)
{
	if (known)
		json_count(json, key, value);
	else
		json_null(json, key);
}

void json_number_if(struct json *json, const char *key, bool known, double value)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	g_string_append(item(json, key),
			known ? g_ascii_formatd(text, sizeof(text), "%.12g", value) : "null");
}

void json_strings(struct json *json, const char *key, char *const *strings)
{
	json_open_array(json, key);
	for (; strings && *strings; strings++)
		json_string(json, NULL, *strings);
	json_close_array(json);
}
