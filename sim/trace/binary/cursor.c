#include "sim/trace/binary/cursor.h"

struct cursor cursor_in_file(struct input *input, uint64_t offset)
{
	const uint64_t size = input_size(input);

	return (struct cursor){ input, NULL, MIN(offset, size), size, offset > size };
}

struct cursor cursor_in_memory(const void *memory, size_t size)
{
	return (struct cursor){ NULL, memory, 0, size, false };
}

void cursor_skip(struct cursor *cursor, uint64_t size)
{
	cursor->overrun |= size > cursor_left(cursor);
	cursor->at += MIN(size, cursor_left(cursor));
}

struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
	struct cursor part = *cursor;

	cursor_skip(cursor, size);
	part.end = cursor->at;
	part.overrun = cursor->overrun;
	return part;
}

void cursor_read(struct cursor *cursor, void *buffer, size_t size)
{
	const uint64_t at = cursor->at;

	cursor_skip(cursor, size);
	if (!cursor->overrun && cursor->input)
		cursor->overrun =
			input_read_at(cursor->input, at, buffer, size, NULL) != (gssize)size;
	else if (!cursor->overrun && size)
		memcpy(buffer, cursor->memory + at, size);
	if (cursor->overrun)
		memset(buffer, 0, size);
}

uint64_t cursor_number(struct cursor *cursor, size_t size)
{
	uint8_t bytes[sizeof(uint64_t)] = { 0 };

	cursor_read(cursor, bytes, size);
	return load_64(bytes);
}

void cursor_string(struct cursor *cursor, char *buffer, size_t room)
{
	enum {
		LONGEST = 4096
	};
	size_t length = 0;

	for (char byte; (byte = (char)cursor_number(cursor, 1)); length++) {
		if (length + 1 < room)
			buffer[length] = byte;
		cursor->overrun |= length == LONGEST;
	}
	buffer[MIN(length, room - 1)] = '\0';
}

char *cursor_text(struct cursor *cursor, uint64_t size, size_t most)
{
	struct cursor part = cursor_part(cursor, size);
	const size_t kept = part.overrun ? 0 : MIN(size, most);
	char *text = g_malloc(kept + 1);

	cursor_read(&part, text, kept);
	text[kept] = '\0';
	return text;
}
