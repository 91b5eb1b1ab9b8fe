#include "sim/base/bytes.h"

#include <string.h>

/* Returns room for `size` more bytes. Most calls fit, and so stay out of GLib. */
static char *extend(GString *out, size_t size)
{
	const size_t start = out->len;

	if (start + size < out->allocated_len) {
		out->len += size;
		out->str[out->len] = '\0';
	} else {
		g_string_set_size(out, start + size);
	}
	return out->str + start;
}

void put_bytes(GString *out, const void *bytes, size_t size)
{
	memcpy(extend(out, size), bytes, size);
}

void put_zeros(GString *out, size_t count)
{
	memset(extend(out, count), 0, count);
}

void put_number(GString *out, uint64_t value, size_t size)
{
	const uint64_t little = GUINT64_TO_LE(value);

	put_bytes(out, &little, size);
}

void put_string(GString *out, const char *text)
{
	put_bytes(out, text, strlen(text) + 1);
}

void put_counted(GString *out, const char *text)
{
	put_u64(out, strlen(text));
	put_bytes(out, text, strlen(text));
}

uint64_t round_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit * unit;
}
