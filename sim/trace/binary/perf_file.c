#include "sim/trace/binary/perf_file.h"

#include "sim/trace/source.h"

enum {
	TYPE_TRACEPOINT = 2,
	SAMPLE_ID_ALL = 1 << 18,
	WRITE_BACKWARD = 1 << 27,
	MAX_ATTRIBUTES = 1 << 16,
	MAX_IDS = 1 << 22,
	FEATURE_WORDS = 4,
};

#define SCRIPT_INSTEAD "; run: perf script -i FILE | ibpbsim replay -"

void perf_file_init(struct perf_file *file, struct trace_facts *facts)
{
	file->facts = facts;
	file->layouts = g_ptr_array_new_with_free_func(g_free);
	file->by_id = g_hash_table_new(NULL, NULL);
	file->is_uniform = true;
}

void perf_file_clear(struct perf_file *file)
{
	g_ptr_array_unref(file->layouts);
	g_hash_table_unref(file->by_id);
}

/* Each of these parts is one word. Returns the bytes that those before `part` take. */
static int32_t offset_of(uint64_t sample_type, const enum sample_part *order, enum sample_part part)
{
	int32_t offset = 0;

	for (; *order && *order != part; order++)
		offset += sample_type & *order ? (int32_t)sizeof(uint64_t) : 0;
	return !part || (sample_type & part) ? offset : ABSENT;
}

static void lay_out(struct sample_layout *layout, bool has_trailer)
{
	static const enum sample_part sample[] = {
		SAMPLE_IDENTIFIER, SAMPLE_IP,	     SAMPLE_TID, SAMPLE_TIME,	SAMPLE_ADDR,
		SAMPLE_ID,	   SAMPLE_STREAM_ID, SAMPLE_CPU, SAMPLE_PERIOD, 0
	};
	static const enum sample_part trailer_backwards[] = { SAMPLE_IDENTIFIER, SAMPLE_CPU, 0 };
	const uint64_t type = layout->sample_type;

	layout->id =
		offset_of(type, sample, type & SAMPLE_IDENTIFIER ? SAMPLE_IDENTIFIER : SAMPLE_ID);
	layout->tid = offset_of(type, sample, SAMPLE_TID);
	layout->time = offset_of(type, sample, SAMPLE_TIME);
	layout->cpu = offset_of(type, sample, SAMPLE_CPU);
	layout->fixed_size = offset_of(type, sample, 0);
	layout->cpu_from_end = offset_of(has_trailer ? type : 0, trailer_backwards, SAMPLE_CPU);
}

bool perf_file_add_attribute(struct perf_file *file, struct cursor *attribute, struct cursor *ids,
			     GError **error)
{
	if (file->layouts->len == MAX_ATTRIBUTES ||
	    cursor_left(ids) / sizeof(uint64_t) + file->ids_read > MAX_IDS)
		return fail(error, "it has more than the limit of %d events, or of %d event ids",
			    MAX_ATTRIBUTES, MAX_IDS);

	struct sample_layout *layout = g_new0(struct sample_layout, 1);

	g_ptr_array_add(file->layouts, layout);
	layout->is_tracepoint = cursor_number(attribute, sizeof(uint32_t)) == TYPE_TRACEPOINT;
	cursor_skip(attribute, sizeof(uint32_t) + 2 * sizeof(uint64_t)); /* size, config, period */
	layout->sample_type = cursor_number(attribute, sizeof(uint64_t));
	layout->read_format = cursor_number(attribute, sizeof(uint64_t));
	const uint64_t flags = cursor_number(attribute, sizeof(uint64_t));

	if (flags & WRITE_BACKWARD)
		return fail(error,
			    "it was recorded with --overwrite, and runs backwards" SCRIPT_INSTEAD);
	lay_out(layout, flags & SAMPLE_ID_ALL);
	for (; !ids->overrun && cursor_left(ids) >= sizeof(uint64_t); file->ids_read++)
		g_hash_table_insert(file->by_id,
				    GSIZE_TO_POINTER(cursor_number(ids, sizeof(uint64_t))), layout);

	const struct sample_layout *first = file->layouts->pdata[0];

	file->is_uniform &= layout->sample_type == first->sample_type &&
			    layout->read_format == first->read_format &&
			    layout->is_tracepoint == first->is_tracepoint;
	return (!attribute->overrun && !ids->overrun) ||
	       fail(error, "it is cut short or damaged in its list of events");
}

static char *read_string(struct cursor *cursor)
{
	enum {
		LONGEST = 256
	};

	return cursor_text(cursor, cursor_number(cursor, sizeof(uint32_t)), LONGEST);
}

/* Lists of CPUs: those of each package, and then those of each core. */
static void read_topology(struct trace_facts *facts, struct cursor *cursor)
{
	g_autoptr(GString) cores = g_string_new(NULL);

	for (uint32_t list = 0; list < 2; list++) {
		const uint64_t count = cursor_number(cursor, sizeof(uint32_t));

		for (uint64_t i = 0; i < MIN(count, MAX_CPUS); i++) {
			g_autofree char *cpus = read_string(cursor);

			if (list == 1)
				g_string_append_printf(cores, "%s%s", i ? ";" : "", cpus);
		}
	}
	if (!cursor->overrun && cores->len && !facts->cores)
		facts->cores = g_strdup(cores->str);
}

bool perf_file_add_feature(struct perf_file *file, uint64_t feature, struct cursor *content,
			   GError **error)
{
	if (feature == FEATURE_DIRECTORY)
		return fail(error, "it is the header of a directory of them" SCRIPT_INSTEAD);
	if (feature == FEATURE_CPU_TOPOLOGY)
		read_topology(file->facts, content);
	if (feature == FEATURE_RELEASE || feature == FEATURE_ARCHITECTURE) {
		g_autofree char *text = read_string(content);

		facts_name_kernel(file->facts, feature == FEATURE_RELEASE ? text : NULL,
				  feature == FEATURE_ARCHITECTURE ? text : NULL);
	}
	if (feature != FEATURE_TRACING_DATA)
		return true;
	formats_read_header(content);
	formats_read_all(&file->formats, content);
	file->has_formats = true;
	return !content->overrun ||
	       fail(error, "it is cut short or damaged in its format descriptions");
}

/* An offset and a size. */
static struct cursor read_section(struct perf_file *file, struct input *input,
				  struct cursor *cursor)
{
	struct cursor section = cursor_in_file(input, cursor_number(cursor, sizeof(uint64_t)));

	section = cursor_part(&section, cursor_number(cursor, sizeof(uint64_t)));
	section.overrun |= cursor->overrun;
	file->end = MAX(file->end, MAX(section.end, cursor->at));
	return section;
}

static bool read_attributes(struct perf_file *file, struct input *input, struct cursor *list,
			    uint64_t entry_size, GError **error)
{
	while (cursor_left(list)) {
		struct cursor attribute = cursor_part(list, entry_size - 2 * sizeof(uint64_t));
		struct cursor ids = read_section(file, input, list);

		if (!perf_file_add_attribute(file, &attribute, &ids, error))
			return false;
	}
	return true;
}

bool perf_file_read(struct perf_file *file, struct input *input, struct cursor *data,
		    GError **error)
{
	struct cursor header = cursor_in_file(input, strlen(PERF_DATA_MAGIC) + sizeof(uint64_t));
	const uint64_t entry_size = cursor_number(&header, sizeof(uint64_t));
	struct cursor attributes = read_section(file, input, &header);

	*data = read_section(file, input, &header);
	cursor_skip(&header, 2 * sizeof(uint64_t));
	if (data->overrun || attributes.overrun)
		return fail(error, "it is cut short, and its format descriptions were at the end");
	if (!cursor_left(data))
		return fail(
			error,
			"it has no data, as when perf was killed before it could finish the file");
	if (!read_attributes(file, input, &attributes, entry_size, error))
		return false;

	struct cursor table = cursor_in_file(input, data->end);

	for (uint32_t word = 0; word < FEATURE_WORDS; word++) {
		for (uint64_t bits = cursor_number(&header, sizeof(uint64_t)); bits;
		     bits &= bits - 1) {
			struct cursor content = read_section(file, input, &table);

			file->facts->cut_short |= content.overrun;
			if (!perf_file_add_feature(file,
						   64 * word + (uint64_t)__builtin_ctzll(bits),
						   &content, error))
				return false;
		}
	}
	file->facts->has_unread_tail = file->end < input_size(input);
	return perf_file_check(file, error);
}

bool perf_file_check(const struct perf_file *file, GError **error)
{
	const uint64_t needed = SAMPLE_TIME | SAMPLE_CPU | SAMPLE_RAW;
	bool has_samples = false;

	for (guint i = 0; i < file->layouts->len; i++) {
		const struct sample_layout *layout = file->layouts->pdata[i];

		has_samples |= layout->is_tracepoint && (layout->sample_type & needed) == needed;
	}
	if (!file->has_formats)
		return fail(error, "it lacks format descriptions, as simpleperf's and those "
				   "without tracepoints do; record anew with: perf record -a -e "
				   "sched:sched_switch, or on Android: atrace sched");
	return (file->formats.has_switch && has_samples) ||
	       fail(error, "it has no samples of sched_switch with time and CPU; record with: perf "
			   "record -a -e sched:sched_switch");
}
