/*
 * A message's fields are copied into a record like the kernel's, with a slot for each field that
 * the catalogue asks for. So one function gives them their meaning in every binary format.
 */
#include "sim/trace/perfetto/messages.h"

#include "sim/trace/binary/record.h"

/* Numbers of FtraceEvent's fields. */
enum {
	NUMBER_NEW_TASK = 235,
	NUMBER_GENERIC = 327,
	NUMBER_SYS_ENTER = 329,
	NUMBER_SYS_EXIT = 330,
	FIRST_KVM_NUMBER = 368,
	LAST_KVM_NUMBER = 401,
	FIRST_DESCRIBED_NUMBER = 1 << 16,
	NUMBERS = 1 << 17,
};

enum {
	FIELD_NUMBERS = 32, /* no event of the catalogue has more fields */
	MOST_TYPED_FIELDS = 6,
	MOST_FORMATS = 250,
	/* In place of a format. */
	NO_PART = MOST_FORMATS,
	ONLY_KVM,
};

/* The events that Perfetto has a message for, with the names of its fields from number 1 on. */
static const struct typed_event {
	uint32_t number;
	const char *name;
	const char *fields[MOST_TYPED_FIELDS];
} typed_events[] = {
	{ NUMBER_SWITCH,
	  "sched_switch",
	  { "prev_comm", "prev_pid", "prev_prio", "prev_state", "next_comm", "next_pid" } },
	{ 13, "cpu_idle", { "state", "cpu_id" } },
	{ 17, "sched_wakeup", { "comm", "pid", "prio" } },
	{ 20, "sched_waking", { "comm", "pid", "prio" } },
	{ 36, "irq_handler_entry", { "irq", "name" } },
	{ NUMBER_NEW_TASK, "task_newtask", { "pid", "comm", "clone_flags" } },
	{ 236, "task_rename", { "pid", "oldcomm", "newcomm" } },
	{ 237, "sched_process_exec", { "filename", "pid", "old_pid" } },
	{ 238, "sched_process_exit", { "comm", "pid" } },
	{ 239, "sched_process_fork", { "parent_comm", "parent_pid", "child_comm", "child_pid" } },
	{ 376, "kvm_entry", { NULL } },
	{ 377, "kvm_exit", { NULL } },
	{ 399, "kvm_userspace_exit", { "reason" } },
	{ 559, "local_timer_entry", { "vector" } },
};

enum call {
	CALL_PRCTL,
	CALL_SECCOMP,
	CALL_ANY,
	CALLS
};

/* The first is taken where the trace names none. */
static const struct architecture {
	const char *pattern;
	uint64_t numbers[CALL_ANY];
} architectures[] = {
	{ "x86_64", { 157, 317 } },	     { "i?86", { 172, 354 } },
	{ "aarch64", { 167, 277 } },	     { "arm*", { 172, 383 } },
	{ "*", { UINT64_MAX, UINT64_MAX } },
};

/* Slot 0 takes the fields that are not asked for. */
struct record {
	uint8_t slots[1 + MAX_FIELDS][NAME_SIZE];
	uint32_t pid;
	uint32_t filled; /* a bit for each slot */
	uint8_t no_flags;
	struct trait_fields text; /* all of what slot 1 has the start of */
};

struct message_format {
	struct record_format record;
	uint32_t needed; /* a bit for each slot */
	uint8_t slots[FIELD_NUMBERS];
};

struct messages {
	const struct architecture *architecture;
	bool has_every_call;
	uint64_t dead_states;
	struct message_format calls[CALLS][2]; /* entry, and exit */
	uint32_t count;
	struct message_format formats[MOST_FORMATS]; /* from 1 */
	uint8_t by_number[NUMBERS];
};

static struct wire wire_of(const char *text)
{
	return (struct wire){ (const uint8_t *)text, (const uint8_t *)text + strlen(text), false };
}

static bool is_kvm_name(struct wire name)
{
	return wire_size(name) >= strlen("kvm_") && names_kvm_event((const char *)name.at);
}

/* Returns false if the event plays no part. */
static bool lay_out(struct message_format *format, struct wire name)
{
	const struct known_event *known =
		name.at ? known_event_named((const char *)name.at, wire_size(name)) : NULL;

	if (!known || !record_can_hold(known))
		return false;
	*format = (struct message_format){
		.record = { known, .flags = { offsetof(struct record, no_flags), .size = 1 },
			    .pid = { offsetof(struct record, pid), .size = sizeof(uint32_t) } }
	};
	for (uint32_t i = 0; i < MAX_FIELDS && known->fields[i]; i++) {
		format->record.fields[i] =
			(struct field){ (uint16_t)((i + 1) * NAME_SIZE), .size = NAME_SIZE };
		format->needed |= (uint32_t)(*known->fields[i] != '?') << (i + 1);
	}
	return true;
}

static uint8_t slot_named(const struct message_format *format, struct wire name)
{
	const char *const *fields = format->record.known->fields;

	for (uint32_t i = 0; i < MAX_FIELDS && fields[i]; i++)
		if (wire_equals(name, fields[i] + (*fields[i] == '?')))
			return (uint8_t)(i + 1);
	return 0;
}

/* NULL if the event plays no part. */
static struct message_format *add_format(struct messages *messages, uint64_t number,
					 struct wire name)
{
	struct message_format *format = &messages->formats[messages->count + 1];

	if (messages->count + 1 == MOST_FORMATS)
		return NULL;
	messages->by_number[number] = is_kvm_name(name) ? ONLY_KVM : NO_PART;
	if (!lay_out(format, name))
		return NULL;
	messages->by_number[number] = (uint8_t)++messages->count;
	return format;
}

struct messages *messages_new(void)
{
	static const char *const calls[CALLS][2] = {
		[CALL_PRCTL] = { "sys_enter_prctl", "sys_exit_prctl" },
		[CALL_SECCOMP] = { "sys_enter_seccomp", "sys_exit_seccomp" },
		[CALL_ANY] = { "sys_enter", "sys_exit" },
	};
	struct messages *messages = g_new0(struct messages, 1);

	memset(messages->by_number, NO_PART, FIRST_DESCRIBED_NUMBER);
	memset(messages->by_number + FIRST_KVM_NUMBER, ONLY_KVM,
	       LAST_KVM_NUMBER - FIRST_KVM_NUMBER + 1);
	for (size_t i = 0; i < G_N_ELEMENTS(typed_events); i++) {
		const struct typed_event *typed = &typed_events[i];
		struct message_format *format =
			add_format(messages, typed->number, wire_of(typed->name));

		for (uint32_t j = 0; format && j < MOST_TYPED_FIELDS && typed->fields[j]; j++)
			format->slots[j + 1] = slot_named(format, wire_of(typed->fields[j]));
	}
	for (uint32_t call = 0; call < CALLS; call++)
		for (uint32_t is_exit = 0; is_exit < 2; is_exit++)
			lay_out(&messages->calls[call][is_exit], wire_of(calls[call][is_exit]));
	return messages;
}

void messages_free(struct messages *messages)
{
	g_free(messages);
}

void messages_describe(struct messages *messages, struct wire descriptor)
{
	enum {
		EVENT_NUMBER = 1,
		DESCRIPTION = 2, /* protobuf's own DescriptorProto, with these: */
		NAME = 1,
		FIELD = 2,
		FIELD_NUMBER = 3,
	};
	const uint64_t number = wire_find(descriptor, EVENT_NUMBER).value;
	struct wire description = wire_find(descriptor, DESCRIPTION).bytes;

	/* Every bundle repeats the descriptors of its events. */
	if (number >= NUMBERS || messages->by_number[number])
		return;

	struct message_format *format =
		add_format(messages, number, wire_find(description, NAME).bytes);

	for (struct wire_field field; format && wire_seek(&description, FIELD, &field);) {
		const uint64_t field_number = wire_find(field.bytes, FIELD_NUMBER).value;

		if (field_number < FIELD_NUMBERS)
			format->slots[field_number] =
				slot_named(format, wire_find(field.bytes, NAME).bytes);
	}
}

void messages_choose_kernel(struct messages *messages, const struct trace_facts *facts,
			    bool has_every_call)
{
	const bool is_old = facts->release && strverscmp(facts->release, "4.14") < 0;

	messages->architecture = architectures;
	while (facts->architecture &&
	       !g_pattern_match_simple(messages->architecture->pattern, facts->architecture))
		messages->architecture++;
	messages->has_every_call = has_every_call;
	messages->dead_states = STATE_EXITED | (is_old ? STATE_DEAD_OR_PARKED : 0);
	for (uint32_t i = 1; i <= messages->count; i++)
		messages->formats[i].record.dead_states = messages->dead_states;
}

uint64_t messages_dead_states(const struct messages *messages)
{
	return messages->dead_states;
}

int32_t message_newborn(struct wire wire)
{
	enum {
		PID = 1
	};
	struct message message;

	return message_open(&message, wire) && message.number == NUMBER_NEW_TASK
		       ? (int32_t)(wire_find(message.content, PID).value & INT32_MAX)
		       : 0;
}

/* A short cut for the commonest event, with its fields in the order that Perfetto writes them. */
static inline bool take_switch(struct wire content, uint64_t dead_states, struct event *event)
{
	struct wire prev_name;
	struct wire next_name;
	uint64_t prev_pid;
	uint64_t next_pid;
	uint64_t priority;
	uint64_t state;

	if (!wire_take_bytes(&content, 1, &prev_name) || !wire_take_value(&content, 2, &prev_pid) ||
	    !wire_take_value(&content, 3, &priority) || !wire_take_value(&content, 4, &state) ||
	    !wire_take_bytes(&content, 5, &next_name) || !wire_take_value(&content, 6, &next_pid) ||
	    !wire_take_value(&content, 7, &priority))
		return false;
	event->kind = EVENT_SWITCH;
	event->pid = (int32_t)(prev_pid & INT32_MAX);
	event->next_pid = (int32_t)(next_pid & INT32_MAX);
	event->prev_is_dead = state & dead_states;
	event->prev_sleeps = state & STATE_NOT_RUNNABLE;
	event->in_interrupt = event->or_parked = false;
	name_cut(&event->prev_name, prev_name.at, wire_size(prev_name));
	name_cut(&event->next_name, next_name.at, wire_size(next_name));
	return true;
}

static inline void fill(struct record *record, uint32_t slot, const struct wire_field *field)
{
	uint8_t *bytes = record->slots[slot];

	record->filled |= 1U << slot;
	if (slot == 1) {
		record->text.text = (const char *)field->bytes.at;
		record->text.length = wire_size(field->bytes);
	}
	if (field->bytes.at)
		memcpy(bytes, wire_name(field->bytes).text, NAME_SIZE);
	else
		memcpy(bytes, &(uint64_t){ GUINT64_TO_LE(field->value) }, sizeof(uint64_t));
}

static inline bool decode(const struct message_format *format, const struct record *record,
			  bool is_damaged, struct event *event, struct trace_facts *facts)
{
	if (is_damaged || (format->needed & ~record->filled)) {
		facts->damaged_lines++;
		return false;
	}
	return record_decode_as(&format->record, (const uint8_t *)record, sizeof(*record),
				&record->text, event, facts);
}

/* GenericFtraceEvent, in generic.proto. */
static bool decode_generic(struct wire content, struct record *record, struct event *event,
			   struct trace_facts *facts)
{
	enum {
		NAME = 1,
		FIELD = 2
	};
	const struct wire name = wire_find(content, NAME).bytes;
	struct message_format format;

	facts->has_guests |= is_kvm_name(name);
	if (!lay_out(&format, name)) {
		(*(name.at ? &facts->other_events : &facts->damaged_lines))++;
		return false;
	}
	for (struct wire_field pair; wire_seek(&content, FIELD, &pair);) {
		const uint8_t slot = slot_named(&format, wire_find(pair.bytes, NAME).bytes);

		for (struct wire_field value; wire_next(&pair.bytes, &value);)
			if (value.number != NAME)
				fill(record, slot, &value);
	}
	return decode(&format, record, content.is_damaged, event, facts);
}

/* raw_syscalls.proto: the call's number, and then its arguments or its result. */
static uint32_t decode_call(const struct messages *messages, const struct message *message,
			    struct record *record, struct event *events, struct trace_facts *facts)
{
	enum {
		ID = 1,
		VALUE = 2
	};
	const bool is_exit = message->number == NUMBER_SYS_EXIT;
	const uint64_t id = wire_find(message->content, ID).value;
	struct wire content = message->content;
	uint32_t values = 0;
	uint32_t count = 0;

	for (struct wire_field field; wire_seek(&content, VALUE, &field); values++)
		fill(record, values < MAX_FIELDS ? values + 1 : 0, &field);
	for (uint32_t i = 0; i < CALLS; i++) {
		/* A request lies between the entry to the kernel and the return. */
		const uint32_t call = is_exit ? i : CALL_ANY - i;

		/* Early versions of Perfetto leave the arguments out. */
		if (call == CALL_ANY ? messages->has_every_call
				     : values && id == messages->architecture->numbers[call])
			count += decode(&messages->calls[call][is_exit], record, content.is_damaged,
					&events[count], facts);
	}
	facts->other_events += !count;
	return count;
}

static uint32_t decode_any(const struct messages *messages, const struct message *message,
			   struct event *events, struct trace_facts *facts)
{
	const uint8_t index = message->number < NUMBERS ? messages->by_number[message->number] : 0;
	struct record record = { .pid = GUINT32_TO_LE((uint32_t)message->pid) };
	struct wire content = message->content;

	if (message->number == NUMBER_GENERIC)
		return decode_generic(content, &record, events, facts);
	if (message->number == NUMBER_SYS_ENTER || message->number == NUMBER_SYS_EXIT)
		return decode_call(messages, message, &record, events, facts);
	/* An event whose descriptor is lost may be one that we need. */
	if (!index || index >= NO_PART) {
		(*(index ? &facts->other_events : &facts->damaged_lines))++;
		facts->has_guests |= index == ONLY_KVM;
		return 0;
	}

	const struct message_format *format = &messages->formats[index];

	for (struct wire_field field; wire_next(&content, &field);)
		if (field.number < FIELD_NUMBERS && format->slots[field.number])
			fill(&record, format->slots[field.number], &field);
	return decode(format, &record, content.is_damaged, events, facts);
}

uint32_t messages_decode(const struct messages *messages, const struct message *message,
			 struct event events[MOST_EVENTS_IN_MESSAGE], struct trace_facts *facts)
{
	if (message->number == NUMBER_SWITCH &&
	    take_switch(message->content, messages->dead_states, events))
		return 1;
	return decode_any(messages, message, events, facts);
}
