#include "tests/sim/trace/binary.h"

#include <string.h>
#include <zstd.h>

enum {
	SWITCH_ID = 77,
	PAGE = 4096,
	DAT_CPUS = 2
};

static void put(GByteArray *out, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++, value >>= 8)
		g_byte_array_append(out, &(uint8_t){ (uint8_t)value }, 1);
}

static void put_at(GByteArray *out, size_t at, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++, value >>= 8)
		out->data[at + i] = (uint8_t)value;
}

static void put_string(GByteArray *out, const char *text)
{
	g_byte_array_append(out, (const uint8_t *)text, (guint)strlen(text) + 1);
}

static void put_sized(GByteArray *out, const char *text)
{
	put(out, strlen(text), 8);
	g_byte_array_append(out, (const uint8_t *)text, (guint)strlen(text));
}

/* Frees `part`. */
static void put_part(GByteArray *out, GByteArray *part)
{
	g_byte_array_append(out, part->data, part->len);
	g_byte_array_unref(part);
}

/* What follows the name is left over from a longer one. */
static void put_name(GByteArray *out, int32_t tid)
{
	char name[16] = "0123456789abcde";

	g_snprintf(name, sizeof(name), tid ? "t%d" : "swapper/%d", tid);
	g_byte_array_append(out, (const uint8_t *)name, sizeof(name));
}

static size_t long_size(struct file_options options)
{
	return options.narrow ? 4 : 8;
}

static size_t record_size(struct file_options options)
{
	return 56 + long_size(options);
}

static void put_switch(GByteArray *out, const struct sample *sample, struct file_options options)
{
	put(out, SWITCH_ID, 4);
	put(out, (uint32_t)sample->prev, 4);
	put_name(out, sample->prev);
	put(out, (uint32_t)sample->prev, 8);
	put(out, sample->state, long_size(options));
	put_name(out, sample->next);
	put(out, (uint32_t)sample->next, 8);
}

static const char *describe(const char *declaration, size_t offset, size_t size)
{
	return formatted("\tfield:%s;\toffset:%zu;\tsize:%zu;\tsigned:1;\n", declaration, offset,
			 size);
}

static GByteArray *page_description(struct file_options options)
{
	GByteArray *out = g_byte_array_new();

	put_string(out, "header_page");
	put_sized(out, formatted("%s%s", describe(" local_t commit", 8, long_size(options)),
				 describe(" char data", 8 + long_size(options), 4080)));
	put_string(out, "header_event");
	put_sized(out, "");
	return out;
}

static GByteArray *event_descriptions(struct file_options options)
{
	const size_t next = 32 + long_size(options);
	GByteArray *out = g_byte_array_new();

	put(out, 1, 4);
	put_string(out, "sched");
	put(out, 1, 4);
	put_sized(out,
		  formatted("name: sched_switch\nID: %d\nformat:\n%s%s%s%s%s%s%sprint fmt: { 0x01, "
			    "\"S\" }, { 0x10, \"X\" }, { 0x40, \"P\" }\n",
			    SWITCH_ID, describe("unsigned char common_flags", 2, 1),
			    describe("int common_pid", 4, 4), describe("char prev_comm[16]", 8, 16),
			    describe("pid_t prev_pid", 24, 4),
			    describe("long prev_state", 32, long_size(options)),
			    describe("char next_comm[16]", next, 16),
			    describe("pid_t next_pid", next + 16, 4)));
	return out;
}

static GByteArray *tracing_header(const char *version, struct file_options options)
{
	GByteArray *out = g_byte_array_new();

	put_string(out, formatted("\027\010Dtracing%s", version));
	put(out, long_size(options) << 8, 2);
	put(out, PAGE, 4);
	return out;
}

static GByteArray *tracing_data(const char *version, struct file_options options)
{
	GByteArray *out = tracing_header(version, options);

	put_part(out, page_description(options));
	put(out, 0, 4);
	put_part(out, event_descriptions(options));
	put(out, 0, 16);
	return out;
}

/* Frees `plain`. */
static GByteArray *pack(GByteArray *plain)
{
	GByteArray *packed = g_byte_array_new();

	g_byte_array_set_size(packed, (guint)ZSTD_compressBound(plain->len));
	g_byte_array_set_size(packed, (guint)ZSTD_compress(packed->data, packed->len, plain->data,
							   plain->len, 1));
	g_byte_array_unref(plain);
	return packed;
}

static void put_packed(GByteArray *out, GByteArray *plain)
{
	const size_t size = plain->len;
	GByteArray *packed = pack(plain);

	put(out, packed->len, 4);
	put(out, size, 4);
	put_part(out, packed);
}

/* A page for each sample. Its time is reached by an extension, a discarded event and a delta. */
static GByteArray *pages_of(const struct sample *samples, size_t count, uint32_t instance,
			    uint32_t cpu, struct file_options options)
{
	GByteArray *out = g_byte_array_new();

	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		if (sample->cpu != cpu || sample->instance != instance)
			continue;
		put(out, sample->time_ns - (1U << 27) - 3, 8);
		put(out, (8 + 8 + 4 + record_size(options)) | (uint64_t)sample->after_loss << 31,
		    long_size(options));
		put(out, 30 | UINT64_C(1) << 32, 8);
		put(out, 29 | 1 << 5 | UINT64_C(4) << 32, 8);
		put(out, record_size(options) / 4 | 2 << 5, 4);
		put_switch(out, sample, options);
		put(out, 0, PAGE - out->len % PAGE);
	}
	return out;
}

static GByteArray *build_v6(const struct sample *samples, size_t count, struct file_options options)
{
	static const char uname[] = "Linux host 6.12.9 x86_64";
	GByteArray *out = tracing_data("6", options);
	size_t tables[2];

	put(out, DAT_CPUS, 4);
	put_string(out, "options  ");
	if (options.names_kernel) {
		put(out, 5 | sizeof(uname) << 16, 6);
		put_string(out, uname);
	}
	put(out, 4, 6);
	put(out, 3 | 10 << 16, 6);

	const size_t link = out->len;

	put(out, 0, 8);
	put_string(out, "i");
	put(out, 0, 2);
	for (size_t instance = 0; instance < 2; instance++) {
		put_at(out, link, out->len, 8);
		put_string(out, "flyrecord");
		tables[instance] = out->len;
		put(out, 0, (size_t)16 * DAT_CPUS);
		put_sized(out, formatted("local [%s]\n", options.clock));
	}
	for (uint32_t i = 0; i < 2 * DAT_CPUS; i++) {
		GByteArray *pages = pages_of(samples, count, i / DAT_CPUS, i % DAT_CPUS, options);
		const size_t entry = tables[i / DAT_CPUS] + (size_t)16 * (i % DAT_CPUS);

		put_at(out, entry, out->len, 8);
		put_at(out, entry + 8, pages->len, 8);
		put_part(out, pages);
	}
	return out;
}

/* Returns its offset. */
static size_t put_section(GByteArray *out, uint32_t id, GByteArray *content, bool packed)
{
	const size_t start = out->len;

	put(out, id | (uint32_t)packed << 16, 16);
	(packed ? put_packed : put_part)(out, content);
	put_at(out, start + 8, out->len - start - 16, 8);
	return start;
}

static void put_buffer_v7(GByteArray *out, GByteArray *list, const struct sample *samples,
			  size_t count, uint32_t instance, struct file_options options)
{
	const size_t start = list->len;

	put(list, 3, 6);
	put(list, put_section(out, 3, g_byte_array_new(), options.packed), 8);
	put_string(list, instance ? "i" : "");
	put_string(list, options.clock);
	put(list, PAGE | (uint64_t)DAT_CPUS << 32, 8);
	for (uint32_t cpu = 0; cpu < DAT_CPUS; cpu++) {
		const size_t offset = out->len;

		put(out, 1, options.packed ? 4 : 0);
		(options.packed ? put_packed
				: put_part)(out, pages_of(samples, count, instance, cpu, options));
		put(list, cpu, 4);
		put(list, offset, 8);
		put(list, out->len - offset, 8);
	}
	put_at(list, start + 2, list->len - start - 6, 4);
}

static GByteArray *build_v7(const struct sample *samples, size_t count, struct file_options options)
{
	GByteArray *out = tracing_header("7", options);
	GByteArray *list = g_byte_array_new();

	put_string(out, options.packed ? "zstd" : "none");
	put_string(out, "");

	const size_t link = out->len;

	put(out, 0, 8);
	put(list, 16 | 8 << 16, 6);
	put(list, put_section(out, 16, page_description(options), options.packed), 8);
	put(list, 18 | 8 << 16, 6);
	put(list, put_section(out, 18, event_descriptions(options), options.packed), 8);
	put_buffer_v7(out, list, samples, count, 0, options);
	put_buffer_v7(out, list, samples, count, 1, options);
	put(list, 8 << 16, 14);

	const size_t offset = put_section(out, 0, list, false);

	put_at(out, link, offset, 8);
	return out;
}

GByteArray *build_dat(const struct sample *samples, size_t count, struct file_options options)
{
	options.clock = options.clock ? options.clock : "mono";
	return (options.version_7 ? build_v7 : build_v6)(samples, count, options);
}

/* Frees `body`, which it pads to whole words. */
static void put_record(GByteArray *out, uint32_t type, GByteArray *body)
{
	put(body, 0, (8 - body->len % 8) % 8);
	put(out, type | (uint64_t)(8 + body->len) << 48, 8);
	put_part(out, body);
}

static void put_task_time_cpu(GByteArray *body, const struct sample *sample)
{
	const bool is_local = sample->local_pid || sample->local_tid;

	put(body, (uint32_t)(is_local ? sample->local_pid : sample->prev), 4);
	put(body, (uint32_t)(is_local ? sample->local_tid : sample->prev), 4);
	put(body, sample->time_ns, 8);
	put(body, sample->cpu, 8);
}

static void put_sample(GByteArray *out, const struct sample *sample, struct file_options options)
{
	GByteArray *body = g_byte_array_new();

	if (sample->after_loss) {
		put(body, 0, 16);
		put_task_time_cpu(body, sample);
		put_record(out, 2, body);
		body = g_byte_array_new();
	}
	put_task_time_cpu(body, sample);
	put(body, 3, options.call_chains ? 4 * 8 : 0);
	put(body, record_size(options), 4);
	put_switch(body, sample, options);
	put_record(out, 9, body);
}

static GByteArray *perf_records(const struct sample *samples, size_t count, size_t round,
				struct file_options options)
{
	GByteArray *out = g_byte_array_new();

	for (const int32_t(*task)[3] = options.tasks; task && (*task)[0]; task++) {
		GByteArray *fork = g_byte_array_new();
		GByteArray *name = g_byte_array_new();

		put(fork, (uint32_t)(*task)[1] | (uint64_t)(*task)[2] << 32, 8);
		put(fork, (uint32_t)(*task)[0], 16);
		put_record(out, 7, fork);
		put(name, (uint32_t)(*task)[1] | (uint64_t)(*task)[0] << 32, 8);
		put_name(name, (*task)[0]);
		put_record(out, 3, name);
	}
	for (size_t i = 0; i < count; i++) {
		put_sample(out, &samples[i], options);
		if (!options.no_rounds && (i + 1) % round == 0)
			put_record(out, 68, g_byte_array_new());
	}
	if (!options.packed)
		return out;

	/* Pieces of one stream, cut with no regard for the records inside. */
	g_autoptr(GByteArray) stream = pack(out);

	out = g_byte_array_new();
	for (guint at = 0; at < stream->len; at += 50) {
		put(out, 81 | (uint64_t)(8 + MIN(50, stream->len - at)) << 48, 8);
		g_byte_array_append(out, stream->data + at, MIN(50, stream->len - at));
	}
	return out;
}

/* A tracepoint with TID, TIME, CPU and RAW, and sample_id_all. */
static GByteArray *attribute(struct file_options options)
{
	GByteArray *out = g_byte_array_new();

	put(out, 2 | UINT64_C(64) << 32, 24);
	put(out, 0x486 | (options.call_chains ? 0x20 : 0), 16);
	put(out, 1 << 18, 24);
	return out;
}

static GByteArray *topology(const char *core)
{
	GByteArray *out = g_byte_array_new();

	put(out, UINT64_C(1) << 32, 8);
	put(out, strlen(core) + 1, 4);
	put_string(out, core);
	return out;
}

static void put_text_feature(GByteArray *out, uint64_t feature, const char *text)
{
	GByteArray *body = g_byte_array_new();

	put(body, feature, 8);
	put(body, strlen(text) + 1, 4);
	put_string(body, text);
	put_record(out, 80, body);
}

static GByteArray *build_pipe(GByteArray *out, GByteArray *records, struct file_options options)
{
	GByteArray *formats = tracing_data("0.6", options);

	put(out, 16, 8);
	put_record(out, 64, attribute(options));
	if (options.names_kernel) {
		put_text_feature(out, 4, "6.12.9");
		put_text_feature(out, 6, "x86_64");
	}
	put(formats, 0, (8 - formats->len % 8) % 8);
	put(out, 66 | UINT64_C(16) << 48, 8);
	put(out, formats->len, 8);
	put_part(out, formats);
	put_part(out, records);
	return out;
}

GByteArray *build_perf(const struct sample *samples, size_t count, size_t round,
		       struct file_options options)
{
	enum {
		HEADER = 104,
		ENTRY = 64 + 16
	};
	GByteArray *out = g_byte_array_append(g_byte_array_new(), (const uint8_t *)"PERFILE2", 8);
	GByteArray *records = perf_records(samples, count, round, options);

	if (options.pipe)
		return build_pipe(out, records, options);

	GByteArray *features[] = { options.no_formats ? NULL : tracing_data("0.6", options),
				   options.core ? topology(options.core) : NULL };
	const uint64_t words[] = { HEADER,
				   ENTRY,
				   HEADER,
				   ENTRY,
				   HEADER + ENTRY,
				   records->len,
				   0,
				   0,
				   (features[0] ? 1U << 1 : 0) | (features[1] ? 1U << 13 : 0),
				   0,
				   0,
				   0 };

	for_each_case(word, words)
		put(out, *word, 8);
	put_part(out, attribute(options));
	put(out, 0, 16);
	put_part(out, records);

	size_t table = out->len;

	put(out, 0, 32);
	for_each_case(feature, features) {
		if (!*feature)
			continue;
		put_at(out, table, out->len, 8);
		put_at(out, table + 8, (*feature)->len, 8);
		put_part(out, *feature);
		table += 16;
	}
	return out;
}

const char *scratch_array(const char *name, GByteArray *bytes)
{
	const char *path = scratch_bytes(name, bytes->data, bytes->len);

	g_byte_array_unref(bytes);
	return path;
}
