/*
 * Reads protobuf's wire format in place. A message is a run of fields, each a number with either
 * an integer or some bytes. A malformed field ends its message and sets `is_damaged`.
 *
 * No protobuf library is used: those for C build a tree of each message, and need the schema of
 * events that Perfetto describes only inside the trace.
 *
 * These functions read ahead, so WIRE_PADDING bytes must be readable after any message.
 */
#pragma once

#include "sim/trace/binary/cursor.h"
#include "sim/trace/event.h"

enum {
	WIRE_PADDING = 16,

	/* A field begins with its number and one of these types. */
	VARINT = 0,
	FIXED_64 = 1,
	BYTES = 2,
	FIXED_32 = 5,
	TYPE_BITS = 3,
};

struct wire {
	const uint8_t *at;
	const uint8_t *end;
	bool is_damaged;
};

struct wire_field {
	uint64_t number;
	uint64_t value;	   /* 0 if it has bytes */
	struct wire bytes; /* `at` is NULL if it has a value */
};

static inline size_t wire_size(struct wire wire)
{
	return wire.at < wire.end ? (size_t)(wire.end - wire.at) : 0;
}

/* Takes no branch on a length of up to eight bytes. It may leave `at` beyond the end. */
__attribute__((always_inline)) static inline uint64_t wire_varint(struct wire *wire)
{
	uint64_t word = load_64(wire->at);
	const uint64_t lasts = ~word & 0x8080808080808080;

	/* Drop what follows the last byte, then close the gaps: in twos, fours and eights. */
	word &= lasts ^ (lasts - 1);
	word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
	word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
	word = (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
	if (G_LIKELY(lasts)) {
		wire->at += __builtin_ctzll(lasts) / 8 + 1;
		return word;
	}

	const uint64_t ninth = wire->at[8];
	const uint64_t tenth = ninth >= 0x80 ? wire->at[9] : 0;

	wire->at += 9 + (ninth >= 0x80);
	return word | (ninth & 0x7f) << 56 | tenth << 63;
}

/* The same, where one byte is the rule. */
__attribute__((always_inline)) static inline uint64_t wire_short_varint(struct wire *wire)
{
	return G_LIKELY(*wire->at < 0x80) ? *wire->at++ : wire_varint(wire);
}

static inline bool wire_give_up(struct wire *wire)
{
	wire->at = wire->end;
	wire->is_damaged = true;
	return false;
}

/* Returns false at the end of the message. */
__attribute__((always_inline)) static inline bool wire_next(struct wire *wire,
							    struct wire_field *field)
{
	if (wire->at >= wire->end)
		return false;

	const uint64_t tag = wire_short_varint(wire);
	const uint64_t type = tag & ((1U << TYPE_BITS) - 1);

	*field = (struct wire_field){ .number = tag >> TYPE_BITS };
	if (wire->at >= wire->end || !field->number)
		return wire_give_up(wire);
	if (type == VARINT) {
		field->value = wire_varint(wire);
	} else if (type == BYTES) {
		const uint64_t size = wire_short_varint(wire);

		if (size > wire_size(*wire))
			return wire_give_up(wire);
		field->bytes = (struct wire){ wire->at, wire->at + size, false };
		wire->at += size;
	} else if (type == FIXED_64 || type == FIXED_32) {
		field->value = type == FIXED_64 ? load_64(wire->at) : load_32(wire->at);
		wire->at += type == FIXED_64 ? sizeof(uint64_t) : sizeof(uint32_t);
	} else {
		return wire_give_up(wire);
	}
	return wire->at <= wire->end || wire_give_up(wire);
}

/*
 * These two are for the hot path, where the order of fields is all but certain. Each takes the
 * next field only if it has that number, which is below 16.
 */
__attribute__((always_inline)) static inline bool wire_take_value(struct wire *wire,
								  uint32_t number, uint64_t *value)
{
	if (G_UNLIKELY(wire->at >= wire->end || *wire->at != (number << TYPE_BITS | VARINT)))
		return false;

	struct wire rest = { wire->at + 1, wire->end, false };

	*value = wire_varint(&rest);
	if (G_UNLIKELY(rest.at > rest.end))
		return false;
	wire->at = rest.at;
	return true;
}

__attribute__((always_inline)) static inline bool
wire_take_bytes(struct wire *wire, uint32_t number, struct wire *bytes)
{
	if (G_UNLIKELY(wire->at >= wire->end || *wire->at != (number << TYPE_BITS | BYTES)))
		return false;

	struct wire rest = { wire->at + 1, wire->end, false };
	const uint64_t size = wire_short_varint(&rest);

	if (G_UNLIKELY(size > INT32_MAX || (ptrdiff_t)size > rest.end - rest.at))
		return false;
	*bytes = (struct wire){ rest.at, rest.at + size, false };
	wire->at = bytes->end;
	return true;
}

/* Goes on to the next field of that number. */
static inline bool wire_seek(struct wire *wire, uint64_t number, struct wire_field *field)
{
	while (wire_next(wire, field))
		if (field->number == number)
			return true;
	return false;
}

/* The first field of that number. It is all zeros if there is none. */
static inline struct wire_field wire_find(struct wire wire, uint64_t number)
{
	struct wire_field field;

	return wire_seek(&wire, number, &field) ? field : (struct wire_field){ 0 };
}

/* How many varints end in a packed list of them. */
static inline size_t wire_count(struct wire list)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	size_t count = 0;

	for (; wire_size(list) >= sizeof(uint64_t); list.at += sizeof(uint64_t))
		count += (~load_64(list.at) >> 7 & ones) * ones >> 56;
	for (; list.at < list.end; list.at++)
		count += *list.at < 0x80;
	return count;
}

/* The caller frees it. */
static inline char *wire_text(struct wire wire)
{
	return g_strndup(wire.at ? (const char *)wire.at : "", wire_size(wire));
}

static inline bool wire_equals(struct wire wire, const char *text)
{
	return wire.at && wire_size(wire) == strlen(text) && !memcmp(wire.at, text, strlen(text));
}

/* As much of it as the kernel would keep of a task's name. */
static inline struct name wire_name(struct wire wire)
{
	struct name name = { 0 };

	if (wire.at)
		name_cut(&name, wire.at, wire_size(wire));
	return name;
}
