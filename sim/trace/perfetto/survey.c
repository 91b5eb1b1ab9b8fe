#include "sim/trace/perfetto/survey.h"

#include "sim/trace/perfetto/bundle.h"
#include "sim/trace/source.h"

/* What is needed only on the way. */
struct findings {
	struct survey *survey;
	struct trace_facts *facts;
	uint32_t other_machine; /* the first that has bundles, or 0 */
	bool has_config;
	bool has_second_config; /* after some bundle, so another trace begins there */
	bool has_closed;	/* the service's totals follow the last bundle */
	bool filters_calls;
	uint64_t ftrace_buffers; /* a bit for each of the service's that ftrace writes to */
	uint64_t lost_before_start;
};

uint32_t survey_writer(const struct survey *survey, uint32_t sequence)
{
	uint32_t index = 0;

	while (index < survey->writer_count && survey->writers[index].sequence != sequence)
		index++;
	return index;
}

static bool note_writer(struct survey *survey, uint32_t sequence, uint64_t time_ns, GError **error)
{
	const uint32_t index = survey_writer(survey, sequence);
	struct writer *writer = &survey->writers[index];

	if (index == MAX_WRITERS)
		return fail(error, "it has more than the limit of %d ftrace data sources",
			    MAX_WRITERS);
	if (index == survey->writer_count)
		survey->writers[survey->writer_count++] =
			(struct writer){ sequence, UINT64_MAX, 0 };
	writer->first_ns = MIN(writer->first_ns, time_ns);
	if (time_ns != UINT64_MAX)
		writer->last_ns = MAX(writer->last_ns, time_ns);
	return true;
}

static bool read_bundle(struct findings *findings, const struct packet *packet, uint64_t offset,
			GError **error)
{
	struct survey *survey = findings->survey;
	uint64_t *earliest = &survey->earliest_ns[offset / survey->block_size];
	struct bundle bundle;
	struct compact_switch first;
	struct wire_field field;

	findings->has_closed = false;
	if (!bundle_open(&bundle, packet->content))
		return true;
	if (bundle.cpu >= MAX_CPUS)
		return fail(error, "it names CPU %u; the limit is %d CPUs", bundle.cpu, MAX_CPUS);

	uint64_t first_ns = compact_next(&bundle.switches, &first) ? first.time_ns : UINT64_MAX;
	struct wire events = bundle.events;
	struct wire wire;
	struct message message;

	if (bundle_next_event(&bundle.events, &wire) && message_open(&message, wire))
		first_ns = MIN(first_ns, message.time_ns);
	while (bundle_next_event(&events, &wire))
		tree_note_birth(survey->tree, message_newborn(wire));
	while (wire_seek(&bundle.descriptors, BUNDLE_DESCRIPTOR, &field))
		messages_describe(survey->messages, field.bytes);
	const uint64_t first_waking_ns = compact_waking_ns(&bundle.wakings);

	*earliest = MIN(*earliest, MIN(first_ns, first_waking_ns));
	findings->facts->unitless_clock |= bundle.has_unknown_clock;
	return note_writer(survey, packet->sequence, first_ns, error);
}

/* trace_config.proto, data_source_config.proto and ftrace_config.proto */
static void read_config(struct findings *findings, struct wire config)
{
	enum {
		DATA_SOURCE = 2,
		SOURCE_CONFIG = 1,
		TARGET_BUFFER = 2,
		FTRACE_CONFIG = 100,
		SYSCALL_EVENTS = 18,
	};

	findings->has_config = true;
	for (struct wire_field field; wire_seek(&config, DATA_SOURCE, &field);) {
		const struct wire source = wire_find(field.bytes, SOURCE_CONFIG).bytes;
		const struct wire_field ftrace = wire_find(source, FTRACE_CONFIG);

		if (!ftrace.number)
			continue;
		findings->ftrace_buffers |= UINT64_C(1)
					    << wire_find(source, TARGET_BUFFER).value % 64;
		findings->filters_calls |= wire_find(ftrace.bytes, SYSCALL_EVENTS).number != 0;
	}
}

/* system_info.proto */
static void read_system(struct trace_facts *facts, struct wire system)
{
	enum {
		UTSNAME = 1,
		RELEASE = 3,
		ARCHITECTURE = 4,
	};
	const struct wire uname = wire_find(system, UTSNAME).bytes;
	g_autofree char *release = wire_text(wire_find(uname, RELEASE).bytes);
	g_autofree char *architecture = wire_text(wire_find(uname, ARCHITECTURE).bytes);

	facts_name_kernel(facts, release, architecture);
}

/* ftrace_stats.proto: the kernel's own totals, which need not be 0 at the start. */
static void read_kernel_totals(struct findings *findings, struct wire stats)
{
	enum {
		PHASE = 1,
		AT_START = 1,
		CPU = 2,
		OVERRUN = 3,
		COMMIT_OVERRUN = 4,
		DROPPED = 8,
	};
	const bool at_start = wire_find(stats, PHASE).value == AT_START;
	uint64_t lost = 0;

	for (struct wire_field cpu; wire_seek(&stats, CPU, &cpu);)
		lost += wire_find(cpu.bytes, OVERRUN).value +
			wire_find(cpu.bytes, COMMIT_OVERRUN).value +
			wire_find(cpu.bytes, DROPPED).value;
	if (at_start)
		findings->lost_before_start = lost;
	findings->survey->kernel_lost_events |= lost > findings->lost_before_start;
}

/* trace_stats.proto: a full buffer loses its start or its end, as its fill_policy says. */
static void read_service_totals(struct findings *findings, struct wire stats)
{
	enum {
		BUFFER = 1,
		OVERWRITTEN = 3,
		DISCARDED = 18,
	};
	uint32_t index = 0;

	findings->has_closed = true;
	for (struct wire_field buffer; wire_seek(&stats, BUFFER, &buffer); index++) {
		if (findings->ftrace_buffers && !(findings->ftrace_buffers >> index % 64 & 1))
			continue;
		findings->facts->overwritten |= wire_find(buffer.bytes, OVERWRITTEN).value > 0;
		findings->facts->cut_short |= wire_find(buffer.bytes, DISCARDED).value > 0;
	}
}

static bool read_packet(struct findings *findings, const struct packet *packet, uint64_t offset,
			GError **error)
{
	struct survey *survey = findings->survey;

	/* The service runs on the host, and its packets are about every machine. */
	if (packet->kind == PACKET_CONFIG && survey->writer_count)
		findings->has_second_config = true;
	else if (packet->kind == PACKET_CONFIG)
		read_config(findings, packet->content);
	else if (packet->kind == PACKET_SERVICE_STATS && survey->writer_count)
		read_service_totals(findings, packet->content);
	if (packet->machine != survey->machine) {
		if (packet->kind == PACKET_BUNDLE && !findings->other_machine)
			findings->other_machine = packet->machine;
		findings->facts->has_other_machines |= packet->kind == PACKET_BUNDLE;
		return true;
	}
	if (packet->kind == PACKET_PROCESS_TREE)
		findings->facts->damaged_lines += !tree_add(survey->tree, packet->content);
	else if (packet->kind == PACKET_SYSTEM_INFO)
		read_system(findings->facts, packet->content);
	else if (packet->kind == PACKET_FTRACE_STATS)
		read_kernel_totals(findings, packet->content);
	return packet->kind != PACKET_BUNDLE || read_bundle(findings, packet, offset, error);
}

/* Two traces in a row are a valid file. That does no harm unless both have ftrace's events. */
static bool read_packets(struct findings *findings, struct packets *packets, GError **error)
{
	struct packet packet;
	int32_t found = 0;
	bool ok = true;

	while (ok && (found = packets_next(packets, &packet, error)) > 0) {
		if (findings->has_second_config && packet.kind == PACKET_BUNDLE) {
			findings->facts->has_unread_tail = true;
			break;
		}
		ok = findings->has_second_config ||
		     read_packet(findings, &packet, packets->offset, error);
		findings->survey->packets++;
	}
	packets_rewind(packets);
	return ok && found >= 0;
}

static void conclude(const struct findings *findings)
{
	struct survey *survey = findings->survey;
	struct trace_facts *facts = findings->facts;

	for (size_t block = survey->blocks - 1; block > 0; block--)
		survey->earliest_ns[block - 1] =
			MIN(survey->earliest_ns[block - 1], survey->earliest_ns[block]);
	/* A writer that takes over from another has been restarted. Its events pass for repeats. */
	for (uint32_t i = 1; i < survey->writer_count; i++)
		facts->lost_markers += survey->writers[i].first_ns != UINT64_MAX &&
				       survey->writers[i].first_ns > survey->writers[0].last_ns;
	/* The service ends what it has begun with its totals. Other programs write neither. */
	facts->cut_short |= findings->has_config && survey->writer_count && !findings->has_closed;
	tree_list(survey->tree, facts->tasks);
	messages_choose_kernel(survey->messages, facts, !findings->filters_calls);
}

static void begin(struct findings *findings, struct input *input, uint32_t machine)
{
	enum {
		MOST_BLOCKS = 1 << 15,
		SMALLEST_BLOCK = 1024
	};
	const uint64_t block_size = input_size(input) / MOST_BLOCKS + SMALLEST_BLOCK;
	const size_t blocks = input_size(input) / block_size + 1;
	struct survey *survey = findings->survey =
		g_malloc0(sizeof(*survey) + blocks * sizeof(uint64_t));

	survey->machine = machine;
	survey->messages = messages_new();
	survey->tree = tree_new(findings->facts->traits);
	survey->block_size = block_size;
	survey->blocks = blocks;
	memset(survey->earliest_ns, 0xff, blocks * sizeof(uint64_t));
}

struct survey *survey_new(struct packets *packets, struct trace_facts *facts, GError **error)
{
	struct findings findings = { .facts = facts };

	begin(&findings, packets->input, 0);

	bool ok = read_packets(&findings, packets, error);

	/* The host may only have gathered the trace of another machine. */
	if (ok && !findings.survey->writer_count && findings.other_machine) {
		const uint32_t machine = findings.other_machine;

		survey_free(findings.survey);
		findings = (struct findings){ .facts = facts };
		facts->has_other_machines = false;
		g_clear_pointer(&facts->release, g_free);
		g_clear_pointer(&facts->architecture, g_free);
		begin(&findings, packets->input, machine);
		ok = read_packets(&findings, packets, error);
	}
	if (ok)
		conclude(&findings);
	else
		g_clear_pointer(&findings.survey, survey_free);
	return findings.survey;
}

void survey_free(struct survey *survey)
{
	if (!survey)
		return;
	messages_free(survey->messages);
	tree_free(survey->tree);
	g_free(survey);
}
