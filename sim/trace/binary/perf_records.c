#include "sim/trace/binary/perf_records.h"

enum {
	HEADER_SIZE = 8,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_2 = 83, /* which states its size, and is padded */
};

static size_t size_of(const struct span *span)
{
	return (size_t)(span->end - span->at);
}

/* Moves what is left to the front, and returns the room behind it. */
static struct span make_room(struct span *span, uint8_t *buffer)
{
	const size_t kept = size_of(span);

	if (kept)
		memmove(buffer, span->at, kept);
	*span = (struct span){ buffer, buffer + kept };
	return (struct span){ span->end, buffer + RECORD_BUFFER_SIZE };
}

static gssize refill(struct perf_records *records, GError **error)
{
	const struct span room = make_room(&records->outer, records->outer_buffer);
	struct cursor *data = records->data;
	const gssize count = data ? input_read_at(records->input, data->at, room.at,
						  MIN(size_of(&room), cursor_left(data)), error)
				  : input_read(records->input, room.at, size_of(&room), error);

	if (count > 0 && data)
		cursor_skip(data, (uint64_t)count);
	records->outer.end += MAX(count, 0);
	return count;
}

/* Returns 0 if the span has no whole record. */
static inline int32_t take(struct span *span, struct perf_record *record, GError **error)
{
	const size_t size = size_of(span) >= HEADER_SIZE
				    ? load_16(span->at + HEADER_SIZE - sizeof(uint16_t))
				    : SIZE_MAX;

	if (size > size_of(span))
		return 0;
	if (size < HEADER_SIZE) {
		fail(error, "it is damaged: a record is shorter than its header");
		return -1;
	}
	*record = (struct perf_record){ load_32(span->at), span->at + HEADER_SIZE,
					size - HEADER_SIZE };
	span->at += size;
	return 1;
}

/* All compressed records are pieces of one zstd stream, and a record inside may span two. */
static void begin_packed(struct perf_records *records, const struct perf_record *record)
{
	uint8_t *at = (uint8_t *)record->body;
	size_t size = record->size;

	if (record->type == RECORD_COMPRESSED_2 && size >= sizeof(uint64_t)) {
		size = MIN(load_64(at), size - sizeof(uint64_t));
		at += sizeof(uint64_t);
	}
	if (!records->unpacker)
		records->unpacker = unpacker_new(PACKING_ZSTD);
	records->packed = (struct span){ at, at + size };
}

static bool unpack_more(struct perf_records *records, GError **error)
{
	struct span room = make_room(&records->inner, records->inner_buffer);
	const bool ok = unpacker_run(records->unpacker, &records->packed, &room, error);

	records->inner.end = room.at;
	records->inner_was_full = !size_of(&room);
	if (!records->inner_was_full)
		records->packed.at = records->packed.end;
	return ok;
}

int32_t perf_records_next(struct perf_records *records, struct perf_record *record, GError **error)
{
	for (;;) {
		int32_t found = records->unpacker ? take(&records->inner, record, error) : 0;

		if (found)
			return found;
		if (size_of(&records->packed) || records->inner_was_full) {
			if (!unpack_more(records, error))
				return -1;
		} else if (!(found = take(&records->outer, record, error))) {
			const gssize count = refill(records, error);

			records->is_cut = size_of(&records->outer) || size_of(&records->inner);
			if (count <= 0)
				return (int32_t)count;
		} else if (found > 0 && (record->type == RECORD_COMPRESSED ||
					 record->type == RECORD_COMPRESSED_2)) {
			begin_packed(records, record);
		} else {
			return found;
		}
	}
}

bool perf_records_extra(struct perf_records *records, uint64_t size, GByteArray *bytes,
			GError **error)
{
	if (bytes && size > MAX_SECTION_SIZE)
		return fail(error, "a section is larger than the limit of %d MiB",
			    MAX_SECTION_SIZE >> 20);
	if (size_of(&records->packed) || records->inner_was_full)
		return fail(error,
			    "it is damaged: a compressed record holds one that cannot be there");
	while (size) {
		const gssize count = size_of(&records->outer) ? 1 : refill(records, error);
		const size_t taken = MIN(size, size_of(&records->outer));

		if (count <= 0)
			return count == 0 && fail(error, "it is cut short");
		if (bytes)
			g_byte_array_append(bytes, records->outer.at, (guint)taken);
		records->outer.at += taken;
		size -= taken;
	}
	return true;
}

void perf_records_clear(struct perf_records *records)
{
	unpacker_free(records->unpacker);
}
