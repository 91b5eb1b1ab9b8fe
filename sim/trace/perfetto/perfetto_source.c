/*
 * Turns the bundles of a Perfetto trace into events, in the order of time. Perfetto drains the CPUs
 * in turn, so one may be seconds behind another in the file. Events wait in a merger until the
 * survey shows that nothing earlier is still to come.
 */
#include "sim/trace/binary/merger.h"
#include "sim/trace/perfetto/bundle.h"
#include "sim/trace/perfetto/survey.h"
#include "sim/trace/source.h"

/* One CPU of one writer. */
struct stream {
	uint32_t lane; /* in the merger */
	uint32_t writer;
	uint32_t cpu;
	uint64_t last_ns;     /* of any event, as Perfetto counts them; 0 if unknown */
	uint64_t losses_seen; /* of those that touch every CPU */
	bool has_error;	      /* in its last bundle */
	bool knows_task;      /* that runs, which a compact switch does not name */
	int32_t pid;
	struct name name;
};

struct perfetto_source {
	struct source source;
	struct trace_facts *facts;
	struct survey *survey;
	struct packets packets;
	uint64_t packets_read;
	struct merger *merger;
	GHashTable *streams;
	struct instance_filter writers;
	bool has_written[MAX_WRITERS + 1];
	GArray *names; /* of the bundle in hand */
	struct compact_wakings
		wakings; /* those of its that are still to be added, if they are read */
	uint64_t losses; /* of packets, whose CPUs are unknown */
	uint64_t dead_states;
	uint64_t kinds_seen;	     /* a bit for each */
	uint64_t settled;	     /* no event still to be read is earlier */
	const struct stream *latest; /* that has come furthest in time, or NULL */
	bool has_tree;
	bool at_end;
	GError *error;
};

G_STATIC_ASSERT(EVENT_KINDS <= 64);

/* Without clone flags, only the process tree can tell a new thread from a new process. */
static int32_t tgid_of(const struct perfetto_source *perfetto, int32_t tid)
{
	const uint64_t births = perfetto->kinds_seen & (1U << EVENT_FORK | 1U << EVENT_NEW_TASK);
	const struct listed_task *task =
		births == 1U << EVENT_FORK ? tree_find(perfetto->survey->tree, tid) : NULL;

	return task ? task->tgid : 0;
}

static inline void add_event(struct perfetto_source *perfetto, const struct stream *stream,
			     struct event *event)
{
	event->cpu = stream->cpu;
	event->tgid = tgid_of(perfetto, event->pid);
	if (perfetto->survey->writer_count > 1 &&
	    !instance_owns(&perfetto->writers, stream->writer + 1, event))
		perfetto->facts->repeated_events++;
	else if (!perfetto->error)
		merger_add(perfetto->merger, stream->lane, event, &perfetto->error);
}

/* Adds the compact wakings up to a time, in the name of the task that runs until then. */
static inline void add_wakings(struct perfetto_source *perfetto, const struct stream *stream,
			       uint64_t until_ns)
{
	while (G_UNLIKELY(wire_size(perfetto->wakings.times)) &&
	       compact_waking_ns(&perfetto->wakings) <= until_ns) {
		struct event event = compact_take_waking(&perfetto->wakings);

		event.pid = stream->pid;
		add_event(perfetto, stream, &event);
	}
}

/* With no time of its own, it leaves as soon as the event before it has. */
static void add_gap(struct perfetto_source *perfetto, struct stream *stream)
{
	stream->knows_task = false;
	add_event(perfetto, stream, &(struct event){ .kind = EVENT_GAP });
}

static void take_task(const struct perfetto_source *perfetto, struct stream *stream, int32_t pid)
{
	const struct listed_task *task = tree_find(perfetto->survey->tree, pid);

	stream->knows_task = true;
	stream->pid = pid;
	stream->name = task ? task->name : (struct name){ 0 };
}

/* These events may follow a switch's own and still name its outgoing task. */
static bool may_end_switch(const struct event *event)
{
	return event->kind == EVENT_MM_LOAD || event->kind == EVENT_PROBE;
}

/*
 * A CPU's first compact switch has an unknown outgoing task, unless the event that follows names
 * it. Idle stands in, as it says nothing of what the CPU ran before.
 */
static inline void add_switch(struct perfetto_source *perfetto, struct stream *stream,
			      const struct compact_switch *next, const struct event *following)
{
	const int32_t next_pid = (int32_t)(next->next_pid & INT32_MAX);

	add_wakings(perfetto, stream, next->time_ns);
	if (G_UNLIKELY(next->name_index >= perfetto->names->len)) {
		perfetto->facts->damaged_lines++;
		add_gap(perfetto, stream);
		return;
	}
	if (G_UNLIKELY(!stream->knows_task))
		take_task(perfetto, stream,
			  following && may_end_switch(following) && following->pid != next_pid
				  ? following->pid
				  : 0);

	struct event event = {
		.time_ns = MIN(next->time_ns, INT64_MAX),
		.pid = stream->pid,
		.kind = EVENT_SWITCH,
		.prev_is_dead = next->prev_state & perfetto->dead_states,
		.prev_name = stream->name,
		.next_name = g_array_index(perfetto->names, struct name, next->name_index),
		.next_pid = next_pid,
		.prev_sleeps = next->prev_state & STATE_NOT_RUNNABLE,
	};

	stream->pid = next_pid;
	stream->name = event.next_name;
	add_event(perfetto, stream, &event);
}

/* Keeps up what the next compact switch will say of its outgoing task. An exec may change both. */
static inline void follow_task(const struct perfetto_source *perfetto, struct stream *stream,
			       const struct event *event)
{
	if (event->kind == EVENT_SWITCH || may_end_switch(event))
		return;
	if (!stream->knows_task || event->pid != stream->pid)
		take_task(perfetto, stream, event->pid);
	if (event->kind == EVENT_RENAME && (!event->subject || event->subject == event->pid))
		stream->name = event->name;
}

/* The order at a tie is lost, but an event of the task that is about to leave must come first. */
static bool precedes(const struct compact_switch *next, const struct event *event,
		     const struct stream *stream)
{
	return next->time_ns != event->time_ns ? next->time_ns < event->time_ns
	       : may_end_switch(event)	       ? stream->pid == event->pid || !stream->knows_task
					       : stream->pid != event->pid;
}

/* The compact switches of a bundle, with the next in hand. */
struct pending {
	struct compact_switches switches;
	struct compact_switch next;
	bool has_next;
};

/* Adds those that come before `event`, or all if that is NULL. */
static inline void add_switches(struct perfetto_source *perfetto, struct stream *stream,
				struct pending *pending, const struct event *event)
{
	while (pending->has_next && (!event || precedes(&pending->next, event, stream))) {
		const struct compact_switch next = pending->next;

		pending->has_next = compact_next(&pending->switches, &pending->next);
		add_switch(perfetto, stream, &next,
			   event && pending->has_next && pending->next.time_ns < event->time_ns
				   ? NULL
				   : event);
	}
}

static void add_events(struct perfetto_source *perfetto, struct stream *stream,
		       const struct bundle *bundle)
{
	struct pending pending = { .switches = bundle->switches };
	struct wire messages = bundle->events;
	struct event events[MOST_EVENTS_IN_MESSAGE] = { 0 };
	struct message message;

	bundle_names(bundle, perfetto->names);
	pending.has_next = compact_next(&pending.switches, &pending.next);
	if (perfetto->facts->reads_wakeups)
		perfetto->wakings = bundle->wakings;
	else
		perfetto->facts->other_events += wire_count(bundle->wakings.times);
	for (struct wire wire; bundle_next_event(&messages, &wire);) {
		if (!message_open(&message, wire)) {
			perfetto->facts->damaged_lines++;
			continue;
		}

		const uint32_t count = messages_decode(perfetto->survey->messages, &message, events,
						       perfetto->facts);

		stream->last_ns = MAX(stream->last_ns, message.time_ns);
		for (struct event *event = events; event < events + count; event++) {
			event->time_ns = message.time_ns;
			perfetto->kinds_seen |= UINT64_C(1) << event->kind;
			add_switches(perfetto, stream, &pending, event);
			add_wakings(perfetto, stream, event->time_ns);
			follow_task(perfetto, stream, event);
			add_event(perfetto, stream, event);
		}
	}
	add_switches(perfetto, stream, &pending, NULL);
	add_wakings(perfetto, stream, UINT64_MAX);
	stream->last_ns = MAX(stream->last_ns, pending.switches.time_ns);

	const uint64_t last_waking_ns = bundle_last_waking_ns(bundle);

	stream->last_ns = MAX(stream->last_ns, last_waking_ns);
}

static uint64_t losses_so_far(const struct perfetto_source *perfetto)
{
	return perfetto->losses + perfetto->packets.damaged;
}

static struct stream *stream_of(struct perfetto_source *perfetto, uint32_t writer,
				const struct bundle *bundle)
{
	const gpointer key = GUINT_TO_POINTER(writer * MAX_CPUS + bundle->cpu);
	struct stream *stream = g_hash_table_lookup(perfetto->streams, key);

	if (stream)
		return stream;
	stream = g_new(struct stream, 1);
	*stream = (struct stream){ g_hash_table_size(perfetto->streams), writer, bundle->cpu,
				   .last_ns = bundle->previous_end_ns,
				   .losses_seen = losses_so_far(perfetto) };
	g_hash_table_insert(perfetto->streams, key, stream);
	/* A CPU's very first bundle has none before it. */
	perfetto->facts->overwritten |= bundle->previous_end_ns && !stream->losses_seen;
	return stream;
}

/* Compact switches leave no broken chain where some are missing, so every sign of loss counts. */
static void note_loss(struct perfetto_source *perfetto, struct stream *stream,
		      const struct bundle *bundle)
{
	const uint64_t losses = losses_so_far(perfetto);
	const bool is_counted = stream->has_error || stream->losses_seen != losses;
	const bool skips_bundles = bundle->previous_end_ns > stream->last_ns;

	perfetto->facts->lost_markers += bundle->follows_loss || (skips_bundles && !is_counted);
	perfetto->facts->damaged_lines += bundle->has_error;
	if (bundle->follows_loss || skips_bundles || is_counted)
		add_gap(perfetto, stream);
	stream->last_ns = MAX(stream->last_ns, bundle->previous_end_ns);
	stream->losses_seen = losses;
	stream->has_error = bundle->has_error;
}

/* The first tree is the list of tasks. Later ones describe those that have shown up since. */
static void add_sightings(struct perfetto_source *perfetto, struct wire tree)
{
	const struct stream *latest = perfetto->has_tree ? perfetto->latest : NULL;

	perfetto->has_tree = true;
	for (struct listed_task task;
	     latest && tree_next_process(perfetto->survey->tree, &tree, &task);)
		for (uint32_t trait = 0; trait < TRAITS; trait++)
			if (task.traits[trait])
				add_event(
					perfetto, latest,
					&(struct event){ .time_ns = MIN(latest->last_ns, INT64_MAX),
							 .kind = EVENT_TRAIT,
							 .text = task.traits[trait],
							 .owner = task.tid,
							 .trait = trait,
							 .is_sighting = true });
}

static void add_packet(struct perfetto_source *perfetto, const struct packet *packet)
{
	const uint32_t writer = survey_writer(perfetto->survey, packet->sequence);
	struct bundle bundle;

	if (packet->follows_loss && perfetto->has_written[writer]) {
		perfetto->facts->lost_markers++;
		perfetto->losses++;
	}
	if (packet->kind == PACKET_PROCESS_TREE)
		add_sightings(perfetto, packet->content);
	if (packet->kind != PACKET_BUNDLE)
		return;
	if (!bundle_open(&bundle, packet->content) || bundle.cpu >= MAX_CPUS) {
		perfetto->facts->damaged_lines++;
		perfetto->losses++;
		return;
	}

	struct stream *stream = stream_of(perfetto, writer, &bundle);

	perfetto->has_written[writer] = true;
	note_loss(perfetto, stream, &bundle);
	add_events(perfetto, stream, &bundle);
	if (!perfetto->latest || stream->last_ns > perfetto->latest->last_ns)
		perfetto->latest = stream;
}

/* The kernel's totals repeat the markers, so they count only if no marker was written. */
static void finish(struct perfetto_source *perfetto)
{
	struct trace_facts *facts = perfetto->facts;

	perfetto->at_end = true;
	perfetto->settled = UINT64_MAX;
	facts->damaged_lines += perfetto->packets.damaged;
	facts->cut_short |= perfetto->packets.is_cut;
	facts->overwritten |= perfetto->survey->kernel_lost_events && !facts->lost_markers;
}

static void read_packet(struct perfetto_source *perfetto)
{
	struct packet packet;

	if (packets_next(&perfetto->packets, &packet, &perfetto->error) <= 0 ||
	    perfetto->packets_read++ == perfetto->survey->packets) {
		finish(perfetto);
		return;
	}
	if (packet.machine == perfetto->survey->machine)
		add_packet(perfetto, &packet);
	perfetto->settled = survey_earliest_from(perfetto->survey, perfetto->packets.offset);
}

static void name_the_file(const struct input *input, GError **error)
{
	g_prefix_error(error, "%s is a Perfetto trace, but ", input_name(input));
}

static gssize read_events(struct source *source, struct event *events, size_t room, GError **error)
{
	struct perfetto_source *perfetto = (struct perfetto_source *)source;

	while (!perfetto->error) {
		const gssize count =
			merger_take(perfetto->merger, perfetto->settled, events, room, error);

		if (count || perfetto->at_end)
			return count;
		read_packet(perfetto);
	}
	g_propagate_error(error, g_steal_pointer(&perfetto->error));
	name_the_file(perfetto->packets.input, error);
	return -1;
}

static bool diagnose(const struct source *source, GError **error)
{
	const struct perfetto_source *perfetto = (const struct perfetto_source *)source;
	const struct trace_facts *facts = perfetto->facts;

	if (facts->cut_short || facts->damaged_lines)
		fail(error, "it is cut short or damaged before its first sched_switch event");
	else
		fail(error, "it has no sched_switch event; record anew with: a linux.ftrace data "
			    "source that has ftrace_events: \"sched/sched_switch\"");
	name_the_file(perfetto->packets.input, error);
	return false;
}

static void close_source(struct source *source)
{
	struct perfetto_source *perfetto = (struct perfetto_source *)source;

	survey_free(perfetto->survey);
	packets_clear(&perfetto->packets);
	merger_free(perfetto->merger);
	g_hash_table_unref(perfetto->streams);
	instance_filter_clear(&perfetto->writers);
	g_array_unref(perfetto->names);
	g_clear_error(&perfetto->error);
	g_free(perfetto);
}

struct source *perfetto_source_open(struct input *input, struct trace_facts *facts, GError **error)
{
	facts->format = TRACE_PERFETTO;
	if (!input_make_seekable(input, error))
		return NULL;

	struct packets packets = { .input = input };
	struct survey *survey = survey_new(&packets, facts, error);

	if (!survey) {
		packets_clear(&packets);
		name_the_file(input, error);
		return NULL;
	}

	struct perfetto_source *perfetto = g_new(struct perfetto_source, 1);

	*perfetto = (struct perfetto_source){
		.source = { read_events, close_source, diagnose },
		.facts = facts,
		.survey = survey,
		.packets = packets,
		.merger = merger_new(),
		.streams = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.names = g_array_new(FALSE, FALSE, sizeof(struct name)),
		.dead_states = messages_dead_states(survey->messages),
	};
	return &perfetto->source;
}
