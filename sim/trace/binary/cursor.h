/*
 * Reads little-endian headers from a file or from memory. Reading past the end gives zeros and
 * sets `overrun`, so that a parser checks once, after a whole structure.
 */
#pragma once

#include <string.h>

#include "sim/trace/input.h"

enum {
	MAX_SECTION_SIZE = 64 << 20
};

struct cursor {
	struct input *input; /* or NULL */
	const uint8_t *memory;
	uint64_t at;
	uint64_t end;
	bool overrun;
};

struct cursor cursor_in_file(struct input *input, uint64_t offset);
struct cursor cursor_in_memory(const void *memory, size_t size);

/* The next `size` bytes as a cursor of their own. */
struct cursor cursor_part(struct cursor *cursor, uint64_t size);

void cursor_read(struct cursor *cursor, void *buffer, size_t size);
void cursor_skip(struct cursor *cursor, uint64_t size);

/* Of 1 to 8 bytes. */
uint64_t cursor_number(struct cursor *cursor, size_t size);

/* Up to and past a zero byte. What does not fit is left out. */
void cursor_string(struct cursor *cursor, char *buffer, size_t room);

/*
 * The next `size` bytes, of which at most `most` are kept, with a zero after them. The caller frees
 * it.
 */
char *cursor_text(struct cursor *cursor, uint64_t size, size_t most);

static inline uint64_t cursor_left(const struct cursor *cursor)
{
	return cursor->end - cursor->at;
}

static inline uint16_t load_16(const uint8_t *at)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return GUINT16_FROM_LE(value);
}

static inline uint32_t load_32(const uint8_t *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return GUINT32_FROM_LE(value);
}

static inline uint64_t load_64(const uint8_t *at)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return GUINT64_FROM_LE(value);
}
