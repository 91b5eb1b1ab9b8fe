#include "sim/trace/reader.h"

#include <string.h>

#include "sim/base/text.h"
#include "sim/trace/foreign.h"
#include "sim/trace/order.h"
#include "sim/trace/source.h"
#include "sim/trace/traits.h"

const char *const trace_format_names[] = {
	[TRACE_FTRACE_TEXT] = "ftrace-text",	 [TRACE_SYSTRACE_HTML] = "systrace-html",
	[TRACE_CMD_REPORT] = "trace-cmd-report", [TRACE_PERF_SCRIPT] = "perf-script",
	[TRACE_DAT_V6] = "trace-dat-v6",	 [TRACE_DAT_V7] = "trace-dat-v7",
	[TRACE_PERF_DATA] = "perf-data",	 [TRACE_PERF_PIPE] = "perf-data-pipe",
	[TRACE_PERFETTO] = "perfetto",
};

struct reader {
	struct input *input;
	struct source *source;
	struct trace_facts facts;
	bool has_switch;
	struct order order;
};

void facts_name_kernel(struct trace_facts *facts, const char *release, const char *architecture)
{
	if (!facts->release && release && *release)
		facts->release = text_printable(release);
	if (!facts->architecture && architecture && *architecture)
		facts->architecture = text_printable(architecture);
}

static struct source *open_source(struct reader *reader, GError **error)
{
	size_t size;
	const char *head = input_head(reader->input, &size);
	const char *name = input_name(reader->input);

	reader->facts.compression = input_compression(reader->input);
	if (!size) {
		fail(error, "%s is %s; expected " SUPPORTED_TRACES, name,
		     input_was_cut(reader->input) ? "compressed data that is cut short" : "empty");
		return NULL;
	}
	if (g_str_has_prefix(head, TRACE_DAT_MAGIC))
		return dat_source_open(reader->input, &reader->facts, error);
	if (g_str_has_prefix(head, PERF_DATA_MAGIC))
		return perf_source_open(reader->input, &reader->facts, error);
	if (perfetto_is_trace(head, size))
		return perfetto_source_open(reader->input, &reader->facts, error);
	return refuse_foreign(name, head, size, error)
		       ? text_source_open(reader->input, &reader->facts, error)
		       : NULL;
}

struct reader *reader_open(const struct origin *origin, GError **error)
{
	struct reader *reader = g_new0(struct reader, 1);

	reader->facts.tasks = g_array_new(FALSE, FALSE, sizeof(struct listed_task));
	reader->facts.traits = trait_pool_new();
	reader->input = input_open(origin, error);
	if (reader->input && (reader->source = open_source(reader, error)))
		return reader;
	reader_close(reader);
	return NULL;
}

void reader_close(struct reader *reader)
{
	if (!reader)
		return;
	if (reader->source)
		reader->source->close(reader->source);
	input_close(reader->input);
	g_array_unref(reader->facts.tasks);
	trait_pool_free(reader->facts.traits);
	g_free(reader->facts.cores);
	g_free(reader->facts.machine);
	g_free(reader->facts.release);
	g_free(reader->facts.architecture);
	g_free(reader);
}

void reader_want_wakeups(struct reader *reader)
{
	reader->facts.reads_wakeups = true;
}

gssize reader_read(struct reader *reader, struct event *events, size_t room, GError **error)
{
	const gssize count = reader->source->read(reader->source, events, room, error);

	for (gssize i = 0; !reader->has_switch && i < count; i++)
		reader->has_switch = events[i].kind == EVENT_SWITCH;
	order_watch(&reader->order, events, (size_t)MAX(count, 0), &reader->facts);
	if (count)
		return count;
	reader->facts.cut_short |= input_was_cut(reader->input);
	if (!input_check_unchanged(reader->input, error))
		return -1;
	if (reader->has_switch)
		return 0;
	if (reader->source->diagnose && !reader->source->diagnose(reader->source, error))
		return -1;
	fail(error, "%s %shas no readable sched_switch event; expected " SUPPORTED_TRACES,
	     input_name(reader->input), reader->facts.cut_short ? "is cut short, and " : "");
	return -1;
}

const struct trace_facts *reader_facts(const struct reader *reader)
{
	return &reader->facts;
}

char *reader_hash(struct reader *reader)
{
	return input_finish_hash(reader->input);
}

double reader_progress(const struct reader *reader)
{
	return input_progress(reader->input);
}
