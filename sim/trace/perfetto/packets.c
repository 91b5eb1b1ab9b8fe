#include "sim/trace/perfetto/packets.h"

#include <unistd.h>

#include "sim/trace/source.h"
#include "sim/trace/spill.h"
#include "sim/trace/unpack.h"

enum {
	PACKET_TAG = 0x0a, /* field 1, with bytes */
	LONGEST_HEADER = 11,
	WINDOW_SIZE = 128 << 10,
	/* A longer length in damaged data is not worth reading up to. */
	LONGEST_AFTER_DAMAGE = 1 << 20,

	FIELD_SEQUENCE = 10,
	FIELD_FOLLOWS_LOSS = 42,
	FIELD_MACHINE = 98,
};

static bool read_fields(struct wire body, struct packet *packet)
{
	*packet = (struct packet){ .kind = PACKET_OTHER };
	for (struct wire_field field; wire_next(&body, &field);) {
		switch (field.number) {
		case FIELD_SEQUENCE:
			packet->sequence = (uint32_t)field.value;
			break;
		case FIELD_FOLLOWS_LOSS:
			packet->follows_loss = field.value;
			break;
		case FIELD_MACHINE:
			packet->machine = (uint32_t)field.value;
			break;
		case PACKET_BUNDLE:
		case PACKET_PROCESS_TREE:
		case PACKET_CONFIG:
		case PACKET_FTRACE_STATS:
		case PACKET_SERVICE_STATS:
		case PACKET_SYSTEM_INFO:
		case PACKET_ZLIB:
		case PACKET_ZSTD:
			packet->kind = (enum packet_kind)field.number;
			packet->content = field.bytes;
			break;
		default:
			break;
		}
	}
	return !body.is_damaged;
}

static bool take_packet(struct wire *wire, struct packet *packet)
{
	struct wire_field field;

	return wire_size(*wire) && *wire->at == PACKET_TAG && wire_next(wire, &field) &&
	       read_fields(field.bytes, packet);
}

/* With its header. `wire` starts at the tag. */
static uint64_t stated_size(struct wire wire)
{
	const uint8_t *start = wire.at++;
	const uint64_t size = wire_varint(&wire);

	return MIN(size, UINT32_MAX) + (uint64_t)(wire.at - start);
}

static bool is_compressed(const struct packet *packet)
{
	return packet->kind == PACKET_ZLIB || packet->kind == PACKET_ZSTD;
}

/*
 * The format has no magic number, and its first byte is a newline. But text has no control codes.
 */
bool perfetto_is_trace(const char *head, size_t size)
{
	uint8_t bytes[INPUT_HEAD_SIZE + WIRE_PADDING] = { 0 };
	struct wire wire = { memcpy(bytes, head, size), bytes + size, false };
	struct packet packet;
	bool has_control_code = false;

	for (size_t i = 0; i < size; i++)
		has_control_code |= bytes[i] < '\t';
	return *head == PACKET_TAG && has_control_code && !strstr(head, ": sched_switch: ") &&
	       (stated_size(wire) > size || take_packet(&wire, &packet));
}

static void resize(GByteArray **bytes, size_t size)
{
	if (!*bytes)
		*bytes = g_byte_array_new();
	g_byte_array_set_size(*bytes, (guint)size + WIRE_PADDING);
	memset((*bytes)->data + size, 0, WIRE_PADDING);
}

/* The file from `next_offset` on: `size` bytes or more, unless it ends before. */
static bool look_ahead(struct packets *packets, uint64_t size, struct wire *wire, GError **error)
{
	const uint64_t offset = packets->next_offset;
	const uint64_t left = input_size(packets->input) - offset;

	if (offset + MIN(size, left) > packets->window_offset + packets->window_size) {
		const size_t wanted = MIN(size + WINDOW_SIZE, left);

		resize(&packets->window, wanted);

		const gssize count =
			input_read_at(packets->input, offset, packets->window->data, wanted, error);

		if (count >= 0 && count != (gssize)wanted)
			fail(error, "it has shrunk while it was being read");
		if (count != (gssize)wanted)
			return false;
		packets->window_offset = offset;
		packets->window_size = wanted;
	}
	*wire = (struct wire){ packets->window->data + (offset - packets->window_offset),
			       packets->window->data + packets->window_size, false };
	return true;
}

/*
 * Takes the packet at `next_offset`. Returns 0 if there is no whole one, and then stays on its
 * first byte. After damage, any bytes may look like a packet, so more is asked of one.
 */
static int32_t take_outer(struct packets *packets, bool after_damage, struct packet *packet,
			  GError **error)
{
	struct wire wire;

	if (!look_ahead(packets, LONGEST_HEADER, &wire, error))
		return -1;
	if (*wire.at != PACKET_TAG)
		return 0;

	const uint64_t size = stated_size(wire);

	if (size > input_size(packets->input) - packets->next_offset) {
		packets->is_cut |= !after_damage;
		return 0;
	}
	if (size > (after_damage ? LONGEST_AFTER_DAMAGE : MAX_SECTION_SIZE))
		return 0;
	if (!look_ahead(packets, size + 1, &wire, error))
		return -1;
	if (!take_packet(&wire, packet) ||
	    (after_damage && ((!packet->sequence && !is_compressed(packet)) ||
			      (wire_size(wire) && *wire.at != PACKET_TAG))))
		return 0;
	packets->offset = packets->next_offset;
	packets->next_offset += size;
	return 1;
}

static int32_t next_outer(struct packets *packets, struct packet *packet, GError **error)
{
	const uint64_t end = input_size(packets->input);
	int32_t found = 0;

	if (packets->next_offset == end || (found = take_outer(packets, false, packet, error)))
		return found;
	while (!found && ++packets->next_offset < end)
		found = take_outer(packets, true, packet, error);
	/* If a packet follows, the length that ran beyond the file was wrong. */
	packets->is_cut &= !found;
	packets->damaged += !packets->is_cut;
	return found;
}

/* Returns the size of what it has put in `unpacked`, or -1 if the packet is damaged. */
static gssize unpack(struct packets *packets, const struct packet *packet)
{
	struct unpacker *unpacker =
		unpacker_new(packet->kind == PACKET_ZSTD ? PACKING_ZSTD : PACKING_ZLIB);
	struct span in = { (uint8_t *)packet->content.at, (uint8_t *)packet->content.end };
	size_t size = 0;
	bool ok = in.at != NULL;

	for (bool is_full = true; ok && is_full;) {
		resize(&packets->unpacked, size + WINDOW_SIZE);

		uint8_t *start = packets->unpacked->data;
		struct span out = { start + size, start + size + WINDOW_SIZE };

		ok = size < MAX_SECTION_SIZE && unpacker_run(unpacker, &in, &out, NULL);
		size = (size_t)(out.at - start);
		is_full = out.at == out.end;
	}
	ok = ok && !unpacker_is_inside_frame(unpacker);
	unpacker_free(unpacker);
	return ok ? (gssize)size : -1;
}

/* The file has each packet's size, and then its bytes. */
static bool keep(struct packets *packets, gssize size, GError **error)
{
	const uint64_t offset = packets->kept_size;

	if (!offset && (packets->kept_fd = spill_open(error)) < 0)
		return false;
	packets->kept_size += sizeof(size) + (size_t)MAX(size, 0);
	return spill_write(packets->kept_fd, offset, &size, sizeof(size), error) &&
	       (size < 0 || spill_write(packets->kept_fd, offset + sizeof(size),
					packets->unpacked->data, (size_t)size, error));
}

static bool fetch(struct packets *packets, gssize *size, GError **error)
{
	const char *name = "a temporary file";

	if (read_fully_at(packets->kept_fd, name, packets->kept_offset, size, sizeof(*size),
			  error) < 0)
		return false;
	resize(&packets->unpacked, (size_t)MAX(*size, 0));
	return read_fully_at(packets->kept_fd, name, packets->kept_offset + sizeof(*size),
			     packets->unpacked->data, (size_t)MAX(*size, 0), error) >= 0;
}

static bool open_compressed(struct packets *packets, const struct packet *packet, GError **error)
{
	const bool is_kept = packets->kept_offset < packets->kept_size;
	gssize size = is_kept ? 0 : unpack(packets, packet);

	if (!(is_kept ? fetch(packets, &size, error) : keep(packets, size, error)))
		return false;
	packets->damaged += size < 0;
	size = MAX(size, 0);
	packets->kept_offset += sizeof(size) + (size_t)size;
	resize(&packets->unpacked, (size_t)size);
	packets->inner =
		(struct wire){ packets->unpacked->data, packets->unpacked->data + size, false };
	return true;
}

int32_t packets_next(struct packets *packets, struct packet *packet, GError **error)
{
	for (;;) {
		if (wire_size(packets->inner)) {
			if (take_packet(&packets->inner, packet) && !is_compressed(packet))
				return 1;
			wire_give_up(&packets->inner);
			packets->damaged++;
		}

		const int32_t found = next_outer(packets, packet, error);

		if (found <= 0 || !is_compressed(packet))
			return found;
		if (!open_compressed(packets, packet, error))
			return -1;
	}
}

void packets_rewind(struct packets *packets)
{
	packets->next_offset = packets->window_offset = packets->kept_offset = 0;
	packets->window_size = 0;
	packets->damaged = 0;
	packets->is_cut = false;
	packets->inner = (struct wire){ 0 };
	input_restart_progress(packets->input);
}

void packets_clear(struct packets *packets)
{
	if (packets->kept_size)
		close(packets->kept_fd);
	g_clear_pointer(&packets->window, g_byte_array_unref);
	g_clear_pointer(&packets->unpacked, g_byte_array_unref);
}
