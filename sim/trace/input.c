#include "sim/trace/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum {
	RAW_SIZE = 128 << 10,
	MAGIC_SIZE = 4
};

struct input {
	char *name;
	int fd;
	bool owns_fd;
	ZSTD_DStream *zstd;
	bool inside_frame;
	ZSTD_inBuffer pending; /* read into `raw` and not yet passed on */
	char raw[RAW_SIZE];
};

static gssize read_some(const struct input *input, void *buffer, size_t size, GError **error)
{
	gssize count;

	do
		count = read(input->fd, buffer, size);
	while (count < 0 && errno == EINTR);
	if (count < 0)
		fail_errno(error, "read", input->name);
	return count;
}

static bool detect_compression(struct input *input, GError **error)
{
	uint32_t magic;

	while (input->pending.size < MAGIC_SIZE) {
		const gssize count = read_some(input, input->raw + input->pending.size,
					       MAGIC_SIZE - input->pending.size, error);

		if (count <= 0)
			return count == 0;
		input->pending.size += (size_t)count;
	}
	memcpy(&magic, input->raw, sizeof(magic));
	magic = GUINT32_FROM_LE(magic);
	if (magic == ZSTD_MAGICNUMBER ||
	    (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
		input->zstd = ZSTD_createDStream();
		return input->zstd || fail(error, "out of memory");
	}
	return true;
}

struct input *input_open(const char *path, GError **error)
{
	const bool is_stdin = strcmp(path, "-") == 0;
	const int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0) {
		fail_errno(error, "read", path);
		return NULL;
	}

	struct input *input = g_new0(struct input, 1);

	input->name = g_strdup(is_stdin ? "standard input" : path);
	input->fd = fd;
	input->owns_fd = !is_stdin;
	input->pending.src = input->raw;
	if (detect_compression(input, error))
		return input;
	input_close(input);
	return NULL;
}

void input_close(struct input *input)
{
	if (!input)
		return;
	if (input->owns_fd)
		close(input->fd);
	ZSTD_freeDStream(input->zstd);
	g_free(input->name);
	g_free(input);
}

static gssize read_zstd(struct input *input, void *buffer, size_t size, GError **error)
{
	ZSTD_outBuffer out = { .dst = buffer, .size = size };

	for (;;) {
		const size_t before = input->pending.pos;
		const size_t hint = ZSTD_decompressStream(input->zstd, &out, &input->pending);

		if (ZSTD_isError(hint)) {
			fail(error, "%s: cannot unpack zstd data: %s", input->name,
			     ZSTD_getErrorName(hint));
			return -1;
		}
		if (out.pos > 0 || input->pending.pos > before)
			input->inside_frame = hint != 0;
		if (out.pos > 0)
			return (gssize)out.pos;
		if (input->pending.pos < input->pending.size)
			continue;

		const gssize count = read_some(input, input->raw, RAW_SIZE, error);

		if (count <= 0)
			return count;
		input->pending.pos = 0;
		input->pending.size = (size_t)count;
	}
}

gssize input_read(struct input *input, void *buffer, size_t size, GError **error)
{
	const size_t held = MIN(input->pending.size - input->pending.pos, size);

	if (input->zstd)
		return read_zstd(input, buffer, size, error);
	if (!held)
		return read_some(input, buffer, size, error);
	memcpy(buffer, input->raw + input->pending.pos, held);
	input->pending.pos += held;
	return (gssize)held;
}

const char *input_name(const struct input *input)
{
	return input->name;
}

bool input_was_cut(const struct input *input)
{
	return input->inside_frame;
}
