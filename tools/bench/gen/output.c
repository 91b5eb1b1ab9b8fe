#include "tools/bench/gen/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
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

static void put_number(GString *out, uint64_t value, size_t size)
{
	const uint64_t little = GUINT64_TO_LE(value);

	put_bytes(out, &little, size);
}

void put_u8(GString *out, uint8_t value)
{
	put_number(out, value, sizeof(value));
}

void put_u16(GString *out, uint16_t value)
{
	put_number(out, value, sizeof(value));
}

void put_u32(GString *out, uint32_t value)
{
	put_number(out, value, sizeof(value));
}

void put_u64(GString *out, uint64_t value)
{
	put_number(out, value, sizeof(value));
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

static _Noreturn void fail(const char *what, const char *why)
{
	fprintf(stderr, "gen_trace: cannot %s standard output: %s\n", what, why);
	exit(EXIT_FAILURE);
}

void output_write(GString *out)
{
	if (fwrite(out->str, 1, out->len, stdout) != out->len)
		fail("write to", g_strerror(errno));
	g_string_truncate(out, 0);
}

void output_seek(uint64_t offset)
{
	if (fseeko(stdout, (off_t)offset, SEEK_SET) != 0)
		fail("seek in", g_strerror(errno));
	/* There a seek succeeds, but the next write ignores it. */
	if (fcntl(fileno(stdout), F_GETFL) & O_APPEND)
		fail("seek in", "it is open for appending");
}

void output_finish(void)
{
	if (fflush(stdout) != 0)
		fail("write to", g_strerror(errno));
}
