/* Turns the records of a perf.data file into events, in the order of time. */
#include "sim/trace/binary/merger.h"
#include "sim/trace/binary/perf_tasks.h"
#include "sim/trace/binary/record.h"
#include "sim/trace/local_ids.h"
#include "sim/trace/source.h"

enum record_type {
	RECORD_LOST = 2,
	RECORD_SAMPLE = 9,
	RECORD_LOST_SAMPLES = 13,
	RECORD_ATTRIBUTE = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_FEATURE = 80,
	RECORD_TYPES = 1 << 16, /* far more than perf has */
};

enum {
	WORD = sizeof(uint64_t),
	PIPE_HEADER_SIZE = 2 * WORD,
};

struct perf_source {
	struct source source;
	struct perf_file file;
	struct cursor data;
	struct merger *merger;
	struct local_ids ids;
	bool has_sample;
	bool has_task; /* a sample of one has shown whether the ids are a namespace's */
	bool at_end;
	uint64_t latest;
	uint64_t latest_of_last_round;
	uint64_t settled; /* no event still to be read is earlier */
	uint64_t lost_samples;
	struct perf_tasks tasks;
	struct perf_records records;
};

static const struct sample_layout *layout_of(const struct perf_file *file,
					     const struct perf_record *record)
{
	const struct sample_layout *first = file->layouts->pdata[0];

	if (file->is_uniform || first->id == ABSENT)
		return first;
	if ((size_t)first->id + WORD > record->size)
		return NULL;
	return g_hash_table_lookup(file->by_id,
				   GSIZE_TO_POINTER(load_64(record->body + first->id)));
}

/* Steps over the counts and the call chain. */
static size_t raw_offset(const struct sample_layout *layout, const struct perf_record *record)
{
	enum {
		TIMES = 1 << 0 | 1 << 1,
		PER_COUNT = 1 << 2 | 1 << 4,
		GROUP = 1 << 3
	};
	struct cursor cursor = cursor_in_memory(record->body, record->size);

	cursor_skip(&cursor, (uint64_t)layout->fixed_size);
	if (layout->sample_type & SAMPLE_READ) {
		const uint64_t counts =
			layout->read_format & GROUP ? cursor_number(&cursor, WORD) : 1;

		cursor_skip(&cursor,
			    WORD * (uint64_t)__builtin_popcountll(layout->read_format & TIMES));
		cursor_skip(&cursor, WORD * counts *
					     (1 + (uint64_t)__builtin_popcountll(
							  layout->read_format & PER_COUNT)));
	}
	if (layout->sample_type & SAMPLE_CALLCHAIN)
		cursor_skip(&cursor, WORD * cursor_number(&cursor, WORD));
	return cursor.at;
}

static bool add_event(struct perf_source *perf, const struct event *event, GError **error)
{
	if (event->cpu >= MAX_CPUS)
		return fail(error, "it names CPU %u; the limit is %d CPUs", event->cpu, MAX_CPUS);
	perf->latest = MAX(perf->latest, event->time_ns);
	return merger_add(perf->merger, event->cpu, event, error);
}

/* Only a switch is asked, since other events may come from a task that is halfway out. */
static bool add_cgroup(struct perf_source *perf, const struct sample_layout *layout,
		       const struct perf_record *record, const struct event *event, GError **error)
{
	const char *path =
		event->kind == EVENT_SWITCH && event->tgid && !event->prev_is_dead
			? perf_tasks_new_cgroup(&perf->tasks, layout, record, event->tgid)
			: NULL;

	return !path || add_event(perf,
				  &(struct event){ .time_ns = event->time_ns,
						   .cpu = event->cpu,
						   .kind = EVENT_TRAIT,
						   .text = path,
						   .owner = event->pid,
						   .trait = TRAIT_CGROUP,
						   .is_sighting = true },
				  error);
}

static bool add_sample(struct perf_source *perf, const struct perf_record *record, GError **error)
{
	const struct sample_layout *layout = layout_of(&perf->file, record);
	struct trace_facts *facts = perf->file.facts;

	if (layout && (!layout->is_tracepoint || !(layout->sample_type & SAMPLE_RAW))) {
		facts->other_events++;
		return true;
	}

	const size_t fixed = layout ? (size_t)layout->fixed_size : 0;
	const size_t raw = layout && (layout->sample_type & (SAMPLE_READ | SAMPLE_CALLCHAIN))
				   ? MAX(raw_offset(layout, record), fixed)
				   : fixed;
	const size_t start = raw + sizeof(uint32_t);
	struct event event = { 0 };

	if (!layout || layout->time == ABSENT || layout->cpu == ABSENT || start > record->size ||
	    load_32(record->body + raw) > record->size - start) {
		facts->damaged_lines++;
		return true;
	}
	if (!record_decode(&perf->file.formats, record->body + start, load_32(record->body + raw),
			   &event, facts))
		return true;
	event.time_ns = MIN(load_64(record->body + layout->time), INT64_MAX);
	event.cpu = load_32(record->body + layout->cpu);
	if (layout->tid != ABSENT)
		event.tgid = local_ids_tgid(
			&perf->ids, &event, (int32_t)load_32(record->body + layout->tid),
			(int32_t)load_32(record->body + layout->tid + sizeof(uint32_t)));
	perf->has_task |= event.pid > 0;
	return (G_LIKELY(!perf->tasks.cgroups) ||
		add_cgroup(perf, layout, record, &event, error)) &&
	       add_event(perf, &event, error);
}

/* The word that lies `offset` bytes before a record's last. */
static const uint8_t *from_end(const struct perf_record *record, int32_t offset)
{
	return offset != ABSENT && (size_t)offset + WORD <= record->size
		       ? record->body + record->size - WORD - offset
		       : NULL;
}

static bool add_loss(struct perf_source *perf, const struct perf_record *record, GError **error)
{
	const struct perf_file *file = &perf->file;
	const struct sample_layout *layout =
		record->size >= WORD
			? g_hash_table_lookup(file->by_id, GSIZE_TO_POINTER(load_64(record->body)))
			: NULL;

	file->facts->lost_markers++;
	if (!layout && file->layouts->len)
		layout = file->layouts->pdata[0];

	const uint8_t *cpu = layout ? from_end(record, layout->cpu_from_end) : NULL;

	/* With no time of its own, it leaves as soon as the event before it has. */
	return !cpu ||
	       add_event(perf, &(struct event){ .kind = EVENT_GAP, .cpu = load_32(cpu) }, error);
}

static bool add_header(struct perf_source *perf, const struct perf_record *record, GError **error)
{
	struct cursor cursor = cursor_in_memory(record->body, record->size);

	if (record->type == RECORD_FEATURE)
		return perf_file_add_feature(&perf->file, cursor_number(&cursor, WORD), &cursor,
					     error);
	if (record->type == RECORD_AUXTRACE)
		return perf_records_extra(&perf->records, cursor_number(&cursor, WORD), NULL,
					  error);
	if (record->type == RECORD_ATTRIBUTE) {
		struct cursor attribute = cursor_part(
			&cursor,
			record->size >= WORD ? load_32(record->body + sizeof(uint32_t)) : 0);

		return perf_file_add_attribute(&perf->file, &attribute, &cursor, error);
	}

	g_autoptr(GByteArray) bytes = g_byte_array_new();

	if (!perf_records_extra(&perf->records, cursor_number(&cursor, sizeof(uint32_t)), bytes,
				error))
		return false;
	cursor = cursor_in_memory(bytes->data, bytes->len);
	return perf_file_add_feature(&perf->file, FEATURE_TRACING_DATA, &cursor, error);
}

static bool add_record(struct perf_source *perf, const struct perf_record *record, GError **error)
{
	switch (record->type) {
	case RECORD_SAMPLE:
		if (G_UNLIKELY(!perf->has_sample) && !perf_file_check(&perf->file, error))
			return false;
		perf->has_sample = true;
		return add_sample(perf, record, error);
	case RECORD_FINISHED_ROUND:
		/*
		 * A round reads each CPU's buffer once, so it may be overtaken by the next, but by
		 * no later one.
		 */
		perf->settled = perf->latest_of_last_round;
		perf->latest_of_last_round = perf->latest;
		return true;
	case RECORD_LOST:
		return add_loss(perf, record, error);
	case RECORD_LOST_SAMPLES:
		perf->lost_samples += record->size >= WORD && load_64(record->body);
		return true;
	case RECORD_COMM:
	case RECORD_FORK:
	case RECORD_MMAP:
	case RECORD_MMAP2:
		return perf->has_sample ||
		       perf_tasks_list(&perf->tasks, record, perf->file.facts, error);
	case RECORD_CGROUP:
		perf_tasks_add_cgroup(&perf->tasks, record, perf->file.facts);
		return true;
	case RECORD_ATTRIBUTE:
	case RECORD_TRACING_DATA:
	case RECORD_AUXTRACE:
	case RECORD_FEATURE:
		return add_header(perf, record, error);
	default:
		return true;
	}
}

/* perf's closing totals repeat the markers, so they count only if no marker was written. */
static void finish(struct perf_source *perf)
{
	struct trace_facts *facts = perf->file.facts;

	perf->at_end = true;
	perf->settled = UINT64_MAX;
	facts->cut_short |= perf->records.is_cut && !facts->has_unread_tail;
	if (!facts->lost_markers)
		facts->lost_markers = perf->lost_samples;
}

static bool read_round(struct perf_source *perf, GError **error)
{
	struct perf_record record;
	int32_t found;

	while ((found = perf_records_next(&perf->records, &record, error)) > 0) {
		/* A pipe has no stated end, so this is where another file or garbage follows. */
		if (G_UNLIKELY(record.type >= RECORD_TYPES)) {
			perf->file.facts->has_unread_tail = true;
			break;
		}
		if (!add_record(perf, &record, error))
			return false;
		if (record.type == RECORD_FINISHED_ROUND)
			return true;
	}
	finish(perf);
	return found >= 0;
}

static void name_the_file(const struct perf_source *perf, GError **error)
{
	g_prefix_error(error, "%s is a perf.data file, but ", input_name(perf->records.input));
}

static gssize read_events(struct source *source, struct event *events, size_t room, GError **error)
{
	struct perf_source *perf = (struct perf_source *)source;

	for (;;) {
		const gssize count = merger_take(perf->merger, perf->settled, events, room, error);

		if (count || perf->at_end)
			return count;
		if (!read_round(perf, error)) {
			name_the_file(perf, error);
			return -1;
		}
	}
}

static void close_source(struct source *source)
{
	struct perf_source *perf = (struct perf_source *)source;

	merger_free(perf->merger);
	local_ids_clear(&perf->ids);
	perf_tasks_clear(&perf->tasks);
	perf_records_clear(&perf->records);
	perf_file_clear(&perf->file);
	g_free(perf);
}

static bool read_start(struct perf_source *perf, struct input *input, GError **error)
{
	size_t size;
	const uint8_t *head = (const uint8_t *)input_head(input, &size);
	const bool is_pipe = size >= PIPE_HEADER_SIZE && load_64(head + WORD) == PIPE_HEADER_SIZE;
	struct trace_facts *facts = perf->file.facts;

	facts->format = is_pipe ? TRACE_PERF_PIPE : TRACE_PERF_DATA;
	perf->records.data = is_pipe ? NULL : &perf->data;
	if (is_pipe ? !perf_records_extra(&perf->records, PIPE_HEADER_SIZE, NULL, error)
		    : !input_make_seekable(input, error) ||
			      !perf_file_read(&perf->file, input, &perf->data, error))
		return false;
	while (!perf->has_task && !perf->at_end)
		if (!read_round(perf, error))
			return false;
	/* The list has a namespace's ids, which no event uses. */
	if (perf->ids.groups)
		g_array_set_size(facts->tasks, 0);
	return true;
}

struct source *perf_source_open(struct input *input, struct trace_facts *facts, GError **error)
{
	struct perf_source *perf = g_new0(struct perf_source, 1);

	perf->source = (struct source){ read_events, close_source, NULL };
	perf->merger = merger_new();
	perf->records.input = input;
	perf_file_init(&perf->file, facts);
	if (read_start(perf, input, error))
		return &perf->source;
	name_the_file(perf, error);
	close_source(&perf->source);
	return NULL;
}
