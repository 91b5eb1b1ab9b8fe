#include "sim/trace/binary/record.h"

static inline uint64_t number_in(const uint8_t *record, const struct field *field)
{
	const uint8_t *at = record + field->offset;

	if (field->size == sizeof(uint32_t))
		return field->is_signed ? (uint64_t)(int64_t)(int32_t)load_32(at) : load_32(at);
	if (field->size >= sizeof(uint64_t))
		return load_64(at);
	if (field->size >= sizeof(uint16_t))
		return load_16(at);
	return field->size ? *at : 0;
}

static inline int32_t pid_in(const uint8_t *record, const struct field *field)
{
	return (int32_t)(number_in(record, field) & INT32_MAX);
}

/* The bytes after a name's end may be left from an earlier name. */
static inline void name_in(const uint8_t *record, size_t size, const struct field *field,
			   struct name *name)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t words[2] = { 0 };

	if (G_LIKELY(field->size >= NAME_SIZE)) {
		words[0] = load_64(record + field->offset);
		words[1] = load_64(record + field->offset + sizeof(*words));
	} else {
		const uint32_t place = field->is_dynamic
					       ? load_32(record + field->offset)
					       : (uint32_t)field->size << 16 | field->offset;
		const size_t offset = MIN(place & UINT16_MAX, size);
		uint8_t bytes[NAME_SIZE] = { 0 };

		memcpy(bytes, record + offset, MIN(MIN(place >> 16, NAME_SIZE), size - offset));
		words[0] = load_64(bytes);
		words[1] = load_64(bytes + sizeof(*words));
	}
	words[1] &= UINT64_MAX >> 8;

	/* The lowest set bit of each marks its first zero byte. */
	const uint64_t first = (words[0] - ones) & ~words[0] & ones << 7;
	const uint64_t second = (words[1] - ones) & ~words[1] & ones << 7;

	words[0] = GUINT64_TO_LE(words[0] & (first ^ (first - 1)));
	words[1] = GUINT64_TO_LE(words[1] & (second ^ (second - 1)) & -(uint64_t)!first);
	memcpy(name->text, words, NAME_SIZE);
}

static struct trait_fields text_in(const uint8_t *record, size_t size, const struct field *field)
{
	const uint32_t place = field->is_dynamic ? load_32(record + field->offset) : field->offset;
	const size_t offset = MIN(place & UINT16_MAX, size);
	const size_t length = field->is_dynamic ? place >> 16 : field->is_rest ? size : field->size;

	return (struct trait_fields){ length ? (const char *)record + offset : NULL,
				      .length = MIN(length, size - offset) };
}

static bool decode_trait(const struct record_format *format, const uint8_t *record,
			 struct trait_fields fields, struct event *event, struct trace_facts *facts)
{
	fields.number = number_in(record, &format->fields[1]);
	fields.hierarchy = number_in(record, &format->fields[2]);
	return trait_decode(format->known, &fields, facts->traits, event);
}

/* The fields are in the order of sim/trace/catalogue.c. */
static bool decode_other(const struct record_format *format, const uint8_t *record, size_t size,
			 struct event *event)
{
	const struct field *fields = format->fields;
	const uint64_t first = number_in(record, &fields[0]);

	switch (event->kind) {
	case EVENT_MM_LOAD:
		return first == TLB_FLUSH_ON_TASK_SWITCH;
	case EVENT_NEW_TASK:
	case EVENT_FORK:
	case EVENT_RENAME:
		name_in(record, size, &fields[0], &event->name);
		event->subject = pid_in(record, &fields[1]);
		event->clone_flags = number_in(record, &fields[2]);
		return true;
	case EVENT_WAKING:
	case EVENT_WOKEN:
		event->subject = pid_in(record, &fields[0]);
		event->kernel_priority =
			fields[1].size ? (int32_t)number_in(record, &fields[1]) : NORMAL_PRIORITY;
		return true;
	case EVENT_PRCTL_ENTER:
	case EVENT_SECCOMP_ENTER:
		for (uint32_t i = 0; i < SYSCALL_ARGUMENTS; i++)
			event->arguments[i] = number_in(record, &fields[i]);
		return true;
	case EVENT_PRCTL_EXIT:
	case EVENT_SECCOMP_EXIT:
		event->result = (int64_t)first;
		return true;
	case EVENT_PROBE:
		event->probe = format->known->probe;
		return event->probe != PROBE_SPEC_CTRL || first == MSR_SPEC_CTRL;
	case EVENT_VM_ENTRY:
		event->value = GUEST_AS_HOST;
		return true;
	default:
		event->value = event->kind == EVENT_IDLE ? first : 0;
		event->size = 0;
		event->classic = first;
		return true;
	}
}

bool record_decode(const struct formats *formats, const uint8_t *record, size_t size,
		   struct event *event, struct trace_facts *facts)
{
	const uint8_t index = size >= sizeof(uint16_t) ? formats->by_id[load_16(record)] : 0;

	if (!index || index == KVM_EVENT) {
		facts->has_guests |= index == KVM_EVENT;
		facts->other_events++;
		return false;
	}
	return record_decode_as(&formats->records[index], record, size, NULL, event, facts);
}

bool record_decode_as(const struct record_format *format, const uint8_t *record, size_t size,
		      const struct trait_fields *text, struct event *event,
		      struct trace_facts *facts)
{
	const struct field *fields = format->fields;

	if (!event_is_wanted(format->known, facts)) {
		facts->other_events++;
		return false;
	}
	if (size < format->least_size) {
		facts->damaged_lines++;
		return false;
	}
	event->kind = (uint8_t)format->known->kind;
	event->in_interrupt = record[format->flags.offset] & TRACE_FLAG_HARDIRQ;
	if (event->kind == EVENT_SWITCH) {
		const uint64_t state = number_in(record, &fields[2]);

		name_in(record, size, &fields[0], &event->prev_name);
		event->pid = pid_in(record, &fields[1]);
		event->prev_is_dead = state & format->dead_states;
		event->prev_sleeps = state & STATE_NOT_RUNNABLE;
		event->or_parked = false;
		name_in(record, size, &fields[3], &event->next_name);
		event->next_pid = pid_in(record, &fields[4]);
		return true;
	}
	event->pid = pid_in(record, &format->pid);
	facts->has_guests |= names_kvm_event(format->known->name);
	if (event->kind == EVENT_EXEC || event->kind == EVENT_TRAIT
		    ? decode_trait(format, record, text ? *text : text_in(record, size, &fields[0]),
				   event, facts)
		    : decode_other(format, record, size, event))
		return true;
	facts->other_events++;
	return false;
}
