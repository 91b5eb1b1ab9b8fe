#include "tests/sim/trace/protobuf.h"

#include <string.h>
#include <zlib.h>
#include <zstd.h>

static void put_varint(GByteArray *out, uint64_t value)
{
	do
		g_byte_array_append(out, &(uint8_t){ (value & 0x7f) | (value >= 0x80) << 7 }, 1);
	while (value >>= 7);
}

static uint64_t take_number(const char **at)
{
	return g_ascii_strtoull(*at, (char **)at, 0);
}

static void pack(GByteArray *bytes, char method)
{
	uLongf size = bytes->len + 1024;
	uint8_t *packed = g_malloc(size);

	if (method == 'z')
		compress(packed, &size, bytes->data, bytes->len);
	else
		size = ZSTD_compress(packed, size, bytes->data, bytes->len, 1);
	g_byte_array_append(g_byte_array_set_size(bytes, 0), packed, (guint)size);
	g_free(packed);
}

/* NOLINTNEXTLINE(misc-no-recursion): messages nest */
static void put_fields(GByteArray *out, const char **at)
{
	while (*(*at += strspn(*at, " ")) && **at != '}') {
		const uint64_t number = take_number(at);
		const char form = *(*at)++;
		g_autoptr(GByteArray) content = g_byte_array_new();

		put_varint(out, number << 3 | (form == ':' ? 0 : 2));
		if (form == ':') {
			put_varint(out, take_number(at));
			continue;
		}
		*at += form == 'z' || form == 's';
		if (form == '\'') {
			g_byte_array_append(content, (const uint8_t *)*at,
					    (guint)strcspn(*at, "'"));
			*at += content->len;
		} else if (form == '[') {
			while (**at != ']')
				put_varint(content, take_number(at));
		} else {
			put_fields(content, at);
		}
		cr_assert(*(*at)++, "the text ends inside field %d", (int)number);
		if (form == 'z' || form == 's')
			pack(content, form);
		put_varint(out, content->len);
		g_byte_array_append(out, content->data, content->len);
	}
}

GByteArray *build_protobuf(const char *text)
{
	GByteArray *out = g_byte_array_new();

	put_fields(out, &text);
	cr_assert_str_empty(text);
	return out;
}
