#include "sim/trace/input.h"

#include <errno.h>
#include <fcntl.h>
#include <nettle/sha2.h>
#include <nettle/version.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "sim/base/ledger.h"
#include "sim/trace/spill.h"
#include "sim/trace/unpack.h"

enum {
	RAW_SIZE = 128 << 10,
	MAGIC_SIZE = 64
};

struct input {
	char *name;
	int fd;
	bool owns_fd;
	uint64_t size; /* of a regular file that is read from its start; else 0 */
	uint64_t bytes_read;
	struct stat status; /* when it was opened */
	bool is_seekable;
	bool is_copy; /* the original has been read to its end */
	bool is_hashed;
	struct sha256_ctx hash; /* GLib's takes ten times as long, and longer than the replay */
	const char *compression;
	struct unpacker *unpacker;
	struct span pending; /* read into `raw` and not yet passed on */
	struct span unread_head;
	uint8_t head[INPUT_HEAD_SIZE + 1];
	uint8_t raw[RAW_SIZE];
};

static gssize read_some(struct input *input, void *buffer, size_t size, GError **error)
{
	gssize count;

	do
		count = read(input->fd, buffer, size);
	while (count < 0 && errno == EINTR);
	if (count < 0) {
		fail_errno(error, "read", input->name);
		return count;
	}
	input->bytes_read += (size_t)count;
	if (input->is_hashed)
		sha256_update(&input->hash, (size_t)count, buffer);
	return count;
}

static void detect_compression(struct input *input)
{
	static const char atrace[] = "TRACE:\nx";
	const char *title = g_strstr_len((const char *)input->raw, MAGIC_SIZE, atrace);
	uint32_t magic;

	memcpy(&magic, input->raw, sizeof(magic));
	magic = GUINT32_FROM_LE(magic);
	if (magic == ZSTD_MAGICNUMBER ||
	    (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
		input->compression = "zstd";
		input->unpacker = unpacker_new(PACKING_ZSTD);
	} else if (input->raw[0] == 0x1f && input->raw[1] == 0x8b) {
		input->compression = "gzip";
		input->unpacker = unpacker_new(PACKING_ZLIB);
	} else if (title && !g_ascii_isprint(title[strlen(atrace)])) {
		/* What `atrace -z` writes. The x is the first byte of zlib's header. */
		input->pending.at = (uint8_t *)title + strlen(atrace) - 1;
		input->compression = "zlib";
		input->unpacker = unpacker_new(PACKING_ZLIB);
	}
}

static size_t take(struct span *span, void *buffer, size_t size)
{
	size = MIN(size, (size_t)(span->end - span->at));
	memcpy(buffer, span->at, size);
	span->at += size;
	return size;
}

static gssize read_unpacked(struct input *input, uint8_t *buffer, size_t size, GError **error)
{
	struct span out = { buffer, buffer + size };

	while (unpacker_run(input->unpacker, &input->pending, &out, error)) {
		if (out.at > buffer)
			return out.at - buffer;

		const gssize count = read_some(input, input->raw, RAW_SIZE, error);

		if (count <= 0)
			return count;
		input->pending = (struct span){ input->raw, input->raw + count };
	}
	g_prefix_error(error, "%s: ", input->name);
	return -1;
}

static gssize read_past_head(struct input *input, void *buffer, size_t size, GError **error)
{
	if (input->unpacker)
		return read_unpacked(input, buffer, size, error);
	if (input->pending.at < input->pending.end)
		return (gssize)take(&input->pending, buffer, size);
	return read_some(input, buffer, size, error);
}

static bool read_head(struct input *input, GError **error)
{
	struct span *head = &input->unread_head;
	gssize count = 1;

	input->pending = (struct span){ input->raw, input->raw };
	*head = (struct span){ input->head, input->head };
	while (count > 0 && input->bytes_read < MAGIC_SIZE) {
		count = read_some(input, input->pending.end, MAGIC_SIZE, error);
		input->pending.end += MAX(count, 0);
	}
	if (count < 0)
		return false;
	detect_compression(input);
	do {
		count = read_past_head(input, head->end,
				       (size_t)(input->head + INPUT_HEAD_SIZE - head->end), error);
		head->end += MAX(count, 0);
	} while (count > 0 && head->end < input->head + INPUT_HEAD_SIZE);
	return count >= 0;
}

static int open_origin(const struct origin *origin, GError **error)
{
	const struct builtin_file *builtin = origin->builtin;
	const int fd = builtin ? spill_open(error) : open(origin->path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 && !builtin)
		fail_errno(error, "read", origin->path);
	if (fd < 0 || !builtin || spill_write(fd, 0, builtin->text, builtin->size, error))
		return fd;
	close(fd);
	return -1;
}

struct input *input_open(const struct origin *origin, GError **error)
{
	const bool is_stdin = strcmp(origin->path, "-") == 0;
	const int fd = is_stdin ? STDIN_FILENO : open_origin(origin, error);

	if (fd < 0)
		return NULL;

	struct input *input = g_new0(struct input, 1);

	if (!origin->builtin)
		ledger_add(is_stdin ? "/dev/stdin" : origin->path);
	input->name = g_strdup(is_stdin ? "standard input" : origin->path);
	input->is_hashed = origin->hashed;
	sha256_init(&input->hash);
	input->fd = fd;
	input->owns_fd = !is_stdin;
	if (fstat(fd, &input->status) == 0 && S_ISREG(input->status.st_mode) &&
	    lseek(fd, 0, SEEK_CUR) == 0)
		input->size = (uint64_t)input->status.st_size;
	if (read_head(input, error))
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
	unpacker_free(input->unpacker);
	g_free(input->name);
	g_free(input);
}

const char *input_name(const struct input *input)
{
	return input->name;
}

const char *input_compression(const struct input *input)
{
	return input->compression;
}

const char *input_head(const struct input *input, size_t *size)
{
	*size = (size_t)(input->unread_head.end - input->head);
	return (const char *)input->head;
}

gssize input_read(struct input *input, void *buffer, size_t size, GError **error)
{
	if (input->unread_head.at < input->unread_head.end)
		return (gssize)take(&input->unread_head, buffer, size);
	return read_past_head(input, buffer, size, error);
}

bool input_was_cut(const struct input *input)
{
	return input->unpacker && unpacker_is_inside_frame(input->unpacker);
}

static bool copy_to(struct input *input, int fd, uint64_t *size, GError **error)
{
	g_autoptr(GByteArray) buffer = g_byte_array_sized_new(RAW_SIZE);
	gssize count;

	for (*size = 0; (count = input_read(input, buffer->data, RAW_SIZE, error)) > 0;
	     *size += (size_t)count)
		if (!spill_write(fd, *size, buffer->data, (size_t)count, error))
			return false;
	return count == 0;
}

bool input_make_seekable(struct input *input, GError **error)
{
	if (input->unpacker || !input->size) {
		const int fd = spill_open(error);
		const bool copied = fd >= 0 && copy_to(input, fd, &input->size, error);

		if (fd < 0)
			return false;
		if (input->owns_fd)
			close(input->fd);
		input->fd = fd;
		input->owns_fd = input->is_copy = true;
		if (!copied)
			return false;
	}
	input->is_seekable = true;
	input_restart_progress(input);
	return true;
}

void input_restart_progress(struct input *input)
{
	input->bytes_read = 0;
}

bool input_check_unchanged(const struct input *input, GError **error)
{
	const struct stat *then = &input->status;
	struct stat now;

	return !input->is_seekable || input->is_copy ||
	       (fstat(input->fd, &now) == 0 && now.st_size == then->st_size &&
		now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
		now.st_mtim.tv_nsec == then->st_mtim.tv_nsec) ||
	       fail(error, "%s was changed while it was being read", input->name);
}

uint64_t input_size(const struct input *input)
{
	return input->size;
}

gssize input_read_at(struct input *input, uint64_t offset, void *buffer, size_t size,
		     GError **error)
{
	if (offset >= input->size)
		return 0;
	input->bytes_read += size;
	return read_fully_at(input->fd, input->name, offset, buffer, size, error);
}

char *input_finish_hash(struct input *input)
{
	gssize count = input->is_hashed && !input->is_copy;
	uint8_t digest[SHA256_DIGEST_SIZE];

	while (count > 0)
		count = read_some(input, input->raw, RAW_SIZE, NULL);
	if (!input->is_hashed || count < 0 || !input_check_unchanged(input, NULL))
		return NULL;
#if NETTLE_VERSION_MAJOR < 4
	sha256_digest(&input->hash, sizeof(digest), digest);
#else
	sha256_digest(&input->hash, digest);
#endif

	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < sizeof(digest); i++)
		g_string_append_printf(text, "%02x", digest[i]);
	return g_string_free(text, FALSE);
}

double input_progress(const struct input *input)
{
	return input->size ? MIN((double)input->bytes_read / (double)input->size, 1) : -1;
}
