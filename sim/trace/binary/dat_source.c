/* Walks the ring-buffer pages of a trace.dat file, and merges its CPUs by time. */
#include "sim/base/agenda.h"
#include "sim/trace/binary/dat_file.h"
#include "sim/trace/binary/record.h"
#include "sim/trace/source.h"

enum {
	/* All CPUs' buffers together, and each one's most. */
	READ_AHEAD = 2 << 20,
	LARGEST_READ = 64 << 10,
	MOST_BUFFERED = 1 << 30,
	CACHE_LINE = 64,

	/* kernel/trace/ring_buffer.c */
	TYPE_BITS = 5,
	DELTA_BITS = 27,
	TYPE_PADDING = 29,
	TYPE_TIME_EXTEND = 30,
	TYPE_TIME_STAMP = 31,
	WORD = 4,
};

#define COMMIT_LENGTH ((UINT32_C(1) << DELTA_BITS) - 1)
#define COMMIT_MISSED_EVENTS (UINT32_C(1) << 31)

/* One CPU of one instance. */
struct stream {
	const uint8_t *at; /* in the page in hand */
	const uint8_t *page_end;
	uint64_t time;
	struct event event; /* the next to go out */
	struct dat_buffer buffer;
	struct cursor rest; /* of the file */
	uint64_t chunks_left;
	GByteArray *pages;
	size_t next_page;
};

struct dat_source {
	struct source source;
	struct dat_file file;
	struct stream *streams;
	struct agenda agenda;
	struct instance_filter instances;
	uint64_t buffered;
	GError *error;
};

static bool read_packed(struct dat_source *dat, struct stream *stream)
{
	g_autoptr(GError) error = NULL;

	/* Where a count of chunks or a size has been zeroed, some data is left over. */
	if (!stream->chunks_left) {
		dat->file.facts->damaged_lines += cursor_left(&stream->rest) > WORD;
		return false;
	}
	stream->chunks_left--;
	dat->buffered -= stream->pages->len;
	if (dat_file_unpack(&dat->file, &stream->rest, stream->pages, &error)) {
		dat->buffered += stream->pages->len;
		return dat->buffered <= MOST_BUFFERED ||
		       fail(&dat->error, "its CPUs' chunks together are above the limit of %d MiB",
			    MOST_BUFFERED >> 20);
	}
	dat->file.facts->cut_short |= stream->rest.overrun;
	if (!stream->rest.overrun)
		dat->error = g_steal_pointer(&error);
	return false;
}

static bool read_plain(struct dat_source *dat, struct stream *stream)
{
	const uint32_t page_size = stream->buffer.page_size;
	const uint32_t wanted = MIN(READ_AHEAD / dat->file.buffers->len, LARGEST_READ);
	const size_t size = MIN(cursor_left(&stream->rest), MAX(wanted / page_size, 1) * page_size);

	dat->buffered += size - stream->pages->len;
	if (dat->buffered > MOST_BUFFERED)
		return fail(&dat->error, "its CPUs' pages together are above the limit of %d MiB",
			    MOST_BUFFERED >> 20);
	g_byte_array_set_size(stream->pages, (guint)size);

	const gssize count = size ? input_read_at(dat->file.input, stream->rest.at,
						  stream->pages->data, size, &dat->error)
				  : 0;

	cursor_skip(&stream->rest, size);
	return count > 0 && (size_t)count == size;
}

static void report_gap(struct stream *stream)
{
	stream->event = (struct event){ .kind = EVENT_GAP, .cpu = stream->buffer.cpu };
}

/* Returns false at the end. Sets *gap if events are missing before the page. */
static bool open_page(struct dat_source *dat, struct stream *stream, bool *gap)
{
	const struct formats *formats = &dat->file.formats;

	while (stream->next_page + formats->data.offset > stream->pages->len) {
		stream->next_page = 0;
		if (dat->error ||
		    !(stream->buffer.is_packed ? read_packed : read_plain)(dat, stream))
			return false;
	}

	const uint8_t *page = stream->pages->data + stream->next_page;
	const size_t size = MIN(stream->buffer.page_size, stream->pages->len - stream->next_page);
	const size_t room = size - MIN(size, formats->data.offset);
	const uint32_t commit = load_32(page + formats->commit.offset);
	/*
	 * Even a page without events has a time. A crash leaves zeros where data was not yet saved.
	 */
	const bool is_zeroed = !commit && !load_64(page);
	const bool is_damaged =
		is_zeroed || ((commit & COMMIT_LENGTH) > room && size == stream->buffer.page_size);

	stream->next_page += stream->buffer.page_size;
	stream->time = load_64(page);
	stream->at = page + formats->data.offset;
	stream->page_end = stream->at + (is_damaged ? 0 : MIN(commit & COMMIT_LENGTH, room));
	dat->file.facts->damaged_lines += is_damaged;
	dat->file.facts->lost_markers += !is_damaged && (commit & COMMIT_MISSED_EVENTS);
	*gap = is_damaged || (commit & COMMIT_MISSED_EVENTS);
	return true;
}

/* Steps over one entry of the page. Returns whether that has given an event. */
static inline bool read_entry(struct dat_source *dat, struct stream *stream)
{
	const size_t left = (size_t)(stream->page_end - stream->at);
	const uint32_t header = load_32(stream->at);
	const uint32_t type = header & ((1U << TYPE_BITS) - 1);
	const uint32_t delta = header >> TYPE_BITS;
	const uint64_t second = left >= 2 * WORD ? load_32(stream->at + WORD) : 0;
	const bool is_short = type > 0 && type < TYPE_PADDING;
	const uint8_t *record = stream->at + (is_short ? WORD : 2 * WORD);
	uint64_t length = is_short ? WORD + type * WORD : WORD + second;

	if (type >= TYPE_TIME_EXTEND)
		length = 2 * WORD;
	if ((type == TYPE_PADDING && !delta) || length > left || length < 2 * WORD) {
		/* The rest of a page that the file's end has cut is no damage. */
		const bool is_damaged = type != TYPE_PADDING && !dat->file.facts->cut_short;

		dat->file.facts->damaged_lines += is_damaged;
		stream->at = stream->page_end;
		if (is_damaged)
			report_gap(stream);
		return is_damaged;
	}
	stream->at += MIN((length + WORD - 1) / WORD * WORD, left);
	if (type == TYPE_TIME_STAMP)
		stream->time =
			(stream->time & ~(UINT64_MAX >> TYPE_BITS)) | second << DELTA_BITS | delta;
	else
		stream->time += type == TYPE_TIME_EXTEND ? second << DELTA_BITS | delta : delta;
	return type < TYPE_PADDING &&
	       record_decode(&dat->file.formats, record, (size_t)(stream->at - record),
			     &stream->event, dat->file.facts);
}

static uint64_t nanoseconds(const struct dat_file *file, uint64_t time)
{
	if (G_LIKELY(!file->tsc_multiplier))
		return time;
	return (time >> file->tsc_shift) * file->tsc_multiplier +
	       ((time & ((UINT64_C(1) << file->tsc_shift) - 1)) * file->tsc_multiplier >>
		file->tsc_shift);
}

/* Finds the stream's next event, and returns when that is due. */
static uint64_t advance(struct dat_source *dat, struct stream *stream)
{
	for (bool found = false; !found;) {
		if (stream->page_end - stream->at >= WORD) {
			found = read_entry(dat, stream);
		} else if (!open_page(dat, stream, &found)) {
			return NEVER;
		} else if (found) {
			report_gap(stream);
		}
	}
	/* Among many CPUs, the page has left the cache before this stream's next turn. */
	if (stream->page_end - stream->at > 2 * CACHE_LINE) {
		__builtin_prefetch(stream->at + CACHE_LINE);
		__builtin_prefetch(stream->at + 2 * CACHE_LINE);
	}
	stream->event.time_ns = MIN(nanoseconds(&dat->file, stream->time), INT64_MAX);
	return stream->event.time_ns;
}

static gssize read_events(struct source *source, struct event *events, size_t room, GError **error)
{
	struct dat_source *dat = (struct dat_source *)source;
	size_t count = 0;

	while (count < room && !dat->error && agenda_first(&dat->agenda).time != NEVER) {
		const uint32_t index = (uint32_t)agenda_first(&dat->agenda).id;
		struct stream *stream = &dat->streams[index];

		if (dat->file.instances == 1 ||
		    instance_owns(&dat->instances, stream->buffer.instance, &stream->event))
			events[count++] = stream->event;
		else
			dat->file.facts->repeated_events++;
		agenda_set(&dat->agenda, index, advance(dat, stream));
	}
	if (!dat->error)
		return (gssize)count;
	g_propagate_prefixed_error(error, g_steal_pointer(&dat->error),
				   "%s: ", input_name(dat->file.input));
	return -1;
}

static void close_source(struct source *source)
{
	struct dat_source *dat = (struct dat_source *)source;

	for (guint i = 0; dat->streams && i < dat->file.buffers->len; i++)
		g_byte_array_unref(dat->streams[i].pages);
	g_free(dat->streams);
	g_clear_error(&dat->error);
	agenda_clear(&dat->agenda);
	instance_filter_clear(&dat->instances);
	dat_file_clear(&dat->file);
	g_free(dat);
}

static void open_stream(struct dat_source *dat, struct stream *stream,
			const struct dat_buffer *buffer)
{
	struct cursor cursor = cursor_in_file(dat->file.input, buffer->offset);

	*stream = (struct stream){ .event.cpu = buffer->cpu,
				   .buffer = *buffer,
				   .pages = g_byte_array_new() };
	if (buffer->is_packed)
		stream->chunks_left = cursor_number(&cursor, sizeof(uint32_t));
	stream->rest =
		cursor_part(&cursor, buffer->is_packed ? MIN(buffer->size, cursor_left(&cursor))
						       : buffer->size);
	dat->file.facts->cut_short |= cursor.overrun;
}

struct source *dat_source_open(struct input *input, struct trace_facts *facts, GError **error)
{
	if (!input_make_seekable(input, error))
		return NULL;

	struct dat_source *dat = g_new0(struct dat_source, 1);
	uint64_t total = 0;

	dat->source = (struct source){ read_events, close_source, NULL };
	dat->file.input = input;
	dat->file.facts = facts;

	bool ok = dat_file_read(&dat->file, error);
	const guint count = dat->file.buffers->len;

	if (ok)
		dat->streams = g_new(struct stream, MAX(count, 1));
	for (guint i = 0; ok && i < count; i++) {
		open_stream(dat, &dat->streams[i],
			    &g_array_index(dat->file.buffers, struct dat_buffer, i));
		total += cursor_left(&dat->streams[i].rest);
	}
	if (!ok || (total > input_size(input) &&
		    !fail(error, "its list of CPUs is damaged: their data overlap"))) {
		g_prefix_error(error, "%s is a trace.dat file, but ", input_name(input));
		close_source(&dat->source);
		return NULL;
	}
	agenda_reserve(&dat->agenda, MAX(count, 1));
	for (guint i = 0; i < count; i++)
		agenda_set(&dat->agenda, i, advance(dat, &dat->streams[i]));
	return &dat->source;
}
