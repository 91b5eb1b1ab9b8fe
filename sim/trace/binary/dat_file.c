#include "sim/trace/binary/dat_file.h"

#include "sim/trace/source.h"

enum {
	SECTION_IS_PACKED = 1,
	SECTION_STRINGS = 15,
	SHORT_TEXT = 1024,
	MAX_BUFFERS = 8 * MAX_CPUS,
	MAX_PAGE_SIZE = 1 << 20,
	MAX_OPTION_SECTIONS = 1024,
};

#define REPORT_INSTEAD "; run: trace-cmd report FILE | ibpbsim replay -"

static bool check(const struct cursor *cursor, const char *part, GError **error)
{
	return !cursor->overrun || fail(error, "it is cut short or damaged in %s", part);
}

bool dat_file_unpack(struct dat_file *file, struct cursor *cursor, GByteArray *bytes,
		     GError **error)
{
	const uint64_t packed_size = cursor_number(cursor, sizeof(uint32_t));
	const uint64_t size = cursor_number(cursor, sizeof(uint32_t));

	if (MAX(size, packed_size) > MAX_SECTION_SIZE)
		return fail(error, "a section is larger than the limit of %d MiB",
			    MAX_SECTION_SIZE >> 20);
	if (!file->unpacker)
		return fail(error, "a section is compressed, and the file names no compression");

	g_autofree char *packed = cursor_text(cursor, packed_size, MAX_SECTION_SIZE);
	uint8_t *start = (uint8_t *)packed;

	if (!check(cursor, "a compressed section", error))
		return false;
	g_byte_array_set_size(bytes, (guint)size);
	return !size ||
	       unpacker_run_whole(file->unpacker, (struct span){ start, start + packed_size },
				  (struct span){ bytes->data, bytes->data + size }, error);
}

/* The clock in use stands in brackets, or alone. */
static void note_clock(struct dat_file *file, const char *clocks)
{
	file->facts->unitless_clock |= g_regex_match_simple(
		"(^|\\[)(counter|uptime|x86-tsc|ppc-tb)(\\]|$)", clocks, G_REGEX_RAW, 0);
}

/* trace-cmd writes "SYSTEM HOST RELEASE ARCHITECTURE". Our recordings have a machine file there. */
static void read_uname(struct trace_facts *facts, struct cursor *option)
{
	g_autofree char *text = cursor_text(option, cursor_left(option), MAX_SECTION_SIZE);

	if (!g_str_has_prefix(text, RECORDING_MARK)) {
		g_auto(GStrv) words = g_strsplit(g_strstrip(text), " ", SHORT_TEXT);
		const guint count = g_strv_length(words);

		if (count >= 3)
			facts_name_kernel(facts, words[count - 2], words[count - 1]);
	} else if (!facts->machine) {
		facts->cut_short |= g_str_has_prefix(text, RECORDING_MARK CUT_SHORT_MARK);
		facts->machine = g_steal_pointer(&text);
	}
}

/* Options that mean the same in both versions. */
static void read_common_option(struct dat_file *file, uint64_t id, struct cursor *option)
{
	if (id == OPTION_TSC_TO_NS) {
		file->tsc_multiplier = (uint32_t)cursor_number(option, sizeof(uint32_t));
		file->tsc_shift = (uint32_t)cursor_number(option, sizeof(uint32_t));
	} else if (id == OPTION_UNAME) {
		read_uname(file->facts, option);
	} else if (id == OPTION_CLOCK || id == OPTION_CPU_STATS) {
		g_autofree char *text = cursor_text(option, cursor_left(option), SHORT_TEXT);

		if (id == OPTION_CLOCK)
			note_clock(file, text);
		else
			file->facts->overwritten |= g_regex_match_simple(
				"^(overrun|commit overrun|dropped events): *[1-9]", text,
				G_REGEX_RAW | G_REGEX_MULTILINE, 0);
	}
}

static bool add_buffer(struct dat_file *file, struct dat_buffer buffer, struct cursor *cursor,
		       GError **error)
{
	buffer.offset = cursor_number(cursor, sizeof(uint64_t));
	buffer.size = cursor_number(cursor, sizeof(uint64_t));
	if (!check(cursor, "its list of CPUs", error))
		return false;
	if (buffer.cpu >= MAX_CPUS || file->entries++ == MAX_BUFFERS)
		return fail(error, "it has more than the limit of %d CPUs, or of %d buffers in all",
			    MAX_CPUS, MAX_BUFFERS);
	if (buffer.page_size > MAX_PAGE_SIZE || buffer.page_size <= file->formats.data.offset)
		return fail(error, "its page size of %u bytes is damaged, or above the limit of %d",
			    buffer.page_size, MAX_PAGE_SIZE);
	file->end = MAX(file->end, buffer.offset + buffer.size);
	if (buffer.size)
		g_array_append_val(file->buffers, buffer);
	return true;
}

static bool read_flyrecord(struct dat_file *file, struct cursor *cursor, GError **error)
{
	struct dat_buffer buffer = { .instance = ++file->instances, .page_size = file->page_size };

	for (; buffer.cpu < file->cpus; buffer.cpu++)
		if (!add_buffer(file, buffer, cursor, error))
			return false;
	return true;
}

/* Returns whether the file lists its clocks after the CPUs. */
static bool read_options_v6(struct dat_file *file, struct cursor *cursor, GArray *instances)
{
	bool has_clock = false;

	for (uint64_t id; (id = cursor_number(cursor, sizeof(uint16_t))) != OPTION_DONE;) {
		struct cursor option = cursor_part(cursor, cursor_number(cursor, sizeof(uint32_t)));

		has_clock |= id == OPTION_CLOCK;
		if (id == OPTION_BUFFER)
			g_array_append_vals(instances,
					    &(uint64_t){ cursor_number(&option, sizeof(uint64_t)) },
					    1);
		else
			read_common_option(file, id, &option);
	}
	return has_clock;
}

static bool read_v6(struct dat_file *file, struct cursor *cursor, GError **error)
{
	g_autoptr(GArray) instances = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	char tag[sizeof("flyrecord")];
	bool has_clock = false;

	formats_read_all(&file->formats, cursor);
	cursor_skip(cursor, cursor_number(cursor, sizeof(uint32_t))); /* kallsyms */
	cursor_skip(cursor, cursor_number(cursor, sizeof(uint32_t))); /* printk formats */
	cursor_skip(cursor,
		    cursor_number(cursor, sizeof(uint64_t))); /* names, which switches have too */
	file->cpus = (uint32_t)cursor_number(cursor, sizeof(uint32_t));
	cursor_string(cursor, tag, sizeof(tag));
	if (g_str_has_prefix(tag, "options")) {
		has_clock = read_options_v6(file, cursor, instances);
		cursor_string(cursor, tag, sizeof(tag));
	}
	if (!check(cursor, "its headers", error))
		return false;
	if (!g_str_equal(tag, "flyrecord"))
		return fail(error, "it holds no ring buffers, but a latency tracer's text or "
				   "damage" REPORT_INSTEAD);
	if (!read_flyrecord(file, cursor, error))
		return false;
	if (has_clock) {
		g_autofree char *clocks =
			cursor_text(cursor, cursor_number(cursor, sizeof(uint64_t)), SHORT_TEXT);

		note_clock(file, clocks);
	}
	for (guint i = 0; i < instances->len; i++) {
		struct cursor table =
			cursor_in_file(file->input, g_array_index(instances, uint64_t, i));

		cursor_skip(&table, sizeof(tag));
		if (!read_flyrecord(file, &table, error))
			return false;
	}
	return true;
}

/* The content of the section at `offset`. */
static struct cursor section_at(struct dat_file *file, uint64_t offset, bool *is_packed)
{
	struct cursor cursor = cursor_in_file(file->input, offset);

	cursor_skip(&cursor, sizeof(uint16_t));
	*is_packed = cursor_number(&cursor, sizeof(uint16_t)) & SECTION_IS_PACKED;
	cursor_skip(&cursor, sizeof(uint32_t));
	cursor = cursor_part(&cursor, cursor_number(&cursor, sizeof(uint64_t)));
	file->end = MAX(file->end, cursor.end);
	return cursor;
}

/* `room` holds the content if that was compressed. */
static bool open_section(struct dat_file *file, uint64_t offset, GByteArray *room,
			 struct cursor *content, GError **error)
{
	bool is_packed;

	*content = section_at(file, offset, &is_packed);
	if (!check(content, "a section", error) ||
	    (is_packed && !dat_file_unpack(file, content, room, error)))
		return false;
	if (is_packed)
		*content = cursor_in_memory(room->data, room->len);
	return true;
}

static bool read_buffer_v7(struct dat_file *file, struct cursor *option, GError **error)
{
	struct dat_buffer buffer = { .instance = ++file->instances };
	char text[32];

	section_at(file, cursor_number(option, sizeof(uint64_t)), &buffer.is_packed);
	cursor_string(option, text, sizeof(text)); /* the instance's name */
	cursor_string(option, text, sizeof(text));
	note_clock(file, text);
	buffer.page_size = (uint32_t)cursor_number(option, sizeof(uint32_t));
	for (uint64_t count = cursor_number(option, sizeof(uint32_t)); count; count--) {
		buffer.cpu = (uint32_t)cursor_number(option, sizeof(uint32_t));
		if (!add_buffer(file, buffer, option, error))
			return false;
	}
	return true;
}

static bool read_option_v7(struct dat_file *file, uint64_t id, struct cursor *option,
			   GError **error)
{
	g_autoptr(GByteArray) room = g_byte_array_new();
	struct cursor section;

	if (id == OPTION_BUFFER)
		return read_buffer_v7(file, option, error);
	if (id == OPTION_BUFFER_TEXT)
		return fail(error, "it holds a latency tracer's text" REPORT_INSTEAD);
	if (id != OPTION_HEADER_INFO && id != OPTION_EVENT_FORMATS) {
		read_common_option(file, id, option);
		return true;
	}
	/* Were each repeated, a small file could take very long. */
	if (id == OPTION_HEADER_INFO ? file->has_page : file->has_systems)
		return true;
	*(id == OPTION_HEADER_INFO ? &file->has_page : &file->has_systems) = true;
	if (!open_section(file, cursor_number(option, sizeof(uint64_t)), room, &section, error))
		return false;
	(id == OPTION_HEADER_INFO ? formats_read_page : formats_read_systems)(&file->formats,
									      &section);
	return check(&section, "its format descriptions", error);
}

/* Moves `offset` on to the next such section, or to 0. */
static bool read_options_v7(struct dat_file *file, uint64_t *offset, GError **error)
{
	g_autoptr(GByteArray) room = g_byte_array_new();
	struct cursor options;

	if (!open_section(file, *offset, room, &options, error))
		return false;
	for (;;) {
		const uint64_t id = cursor_number(&options, sizeof(uint16_t));
		struct cursor option =
			cursor_part(&options, cursor_number(&options, sizeof(uint32_t)));

		if (!check(&option, "its options", error))
			return false;
		if (id == OPTION_DONE) {
			const uint64_t next = cursor_number(&option, sizeof(uint64_t));
			const bool goes_on = !next || next > *offset;

			*offset = next;
			return goes_on ||
			       fail(error, "its options are damaged: they run in a circle");
		}
		if (!read_option_v7(file, id, &option, error))
			return false;
	}
}

/* Only the sections' names follow the options, but their loss shows that the file is not whole. */
static void skip_strings(struct dat_file *file)
{
	for (bool is_packed; file->end < input_size(file->input);) {
		struct cursor id = cursor_in_file(file->input, file->end);

		if (cursor_number(&id, 1) != SECTION_STRINGS)
			break;
		file->facts->cut_short |= section_at(file, file->end, &is_packed).overrun;
	}
}

static bool read_v7(struct dat_file *file, struct cursor *cursor, GError **error)
{
	char compression[16];
	char version[1];

	cursor_string(cursor, compression, sizeof(compression));
	cursor_string(cursor, version, sizeof(version));

	uint64_t offset = cursor_number(cursor, sizeof(uint64_t));

	cursor->overrun |= !offset;
	if (!check(cursor, "its headers", error))
		return false;
	if (g_str_equal(compression, "zstd") || g_str_equal(compression, "zlib"))
		file->unpacker = unpacker_new(g_str_equal(compression, "zstd") ? PACKING_ZSTD
									       : PACKING_ZLIB);
	else if (!g_str_equal(compression, "none"))
		return fail(error, "it is compressed with '%s'" REPORT_INSTEAD, compression);
	for (uint32_t count = 0; offset; count++) {
		if (count == MAX_OPTION_SECTIONS)
			return fail(error, "it has more than the limit of %d sections of options",
				    MAX_OPTION_SECTIONS);
		if (!read_options_v7(file, &offset, error))
			return false;
	}
	skip_strings(file);
	return true;
}

bool dat_file_read(struct dat_file *file, GError **error)
{
	struct cursor cursor = cursor_in_file(file->input, 0);
	const struct tracing_header header = formats_read_header(&cursor);
	const bool is_v6 = g_str_equal(header.version, "6");
	const struct formats *formats = &file->formats;

	file->buffers = g_array_new(FALSE, FALSE, sizeof(struct dat_buffer));
	file->page_size = header.page_size;
	file->facts->format = is_v6 ? TRACE_DAT_V6 : TRACE_DAT_V7;
	if (!check(&cursor, "its headers", error))
		return false;
	if (header.big_endian || (!is_v6 && !g_str_equal(header.version, "7")))
		return fail(error, "it is %s" REPORT_INSTEAD,
			    header.big_endian ? "big-endian" : "neither of version 6 nor 7");
	if (!(is_v6 ? read_v6 : read_v7)(file, &cursor, error))
		return false;
	file->facts->has_unread_tail = file->end < input_size(file->input);
	if (file->tsc_multiplier && file->tsc_shift <= 32)
		file->facts->unitless_clock = false;
	else
		file->tsc_multiplier = 0;
	return (formats->commit.size >= sizeof(uint32_t) &&
		formats->commit.offset >= sizeof(uint64_t) &&
		formats->commit.offset + sizeof(uint32_t) <= formats->data.offset) ||
	       fail(error, "its description of a page is missing or damaged");
}

void dat_file_clear(struct dat_file *file)
{
	unpacker_free(file->unpacker);
	g_clear_pointer(&file->buffers, g_array_unref);
}
