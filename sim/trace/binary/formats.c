#include "sim/trace/binary/formats.h"

#include "sim/trace/binary/record.h"
#include "sim/trace/source.h"

enum {
	LONGEST_DESCRIPTION = 1 << 16
};

static uint64_t number_after(const char *line, const char *end, const char *key)
{
	const char *found = g_strstr_len(line, end - line, key);

	return found ? g_ascii_strtoull(found + strlen(key), NULL, 10) : 0;
}

/* "\tfield:TYPE NAME[N];\toffset:N;\tsize:N;\tsigned:N;" */
static bool find_field(const char *description, const char *name, struct field *field)
{
	const size_t length = strlen(name);

	for (const char *line = description; (line = strstr(line, "field:")); line++) {
		const char *end = line + strcspn(line, "\n");
		const char *name_end = memchr(line, ';', (size_t)(end - line));

		if (name_end && name_end[-1] == ']')
			name_end = g_strrstr_len(line, name_end - line, "[");
		if (!name_end || (size_t)(name_end - line) <= length ||
		    memcmp(name_end - length, name, length) != 0 ||
		    !strchr(" *", name_end[-1 - (ptrdiff_t)length]))
			continue;
		*field = (struct field){ (uint16_t)number_after(line, end, "offset:"),
					 (uint8_t)MIN(number_after(line, end, "size:"), UINT8_MAX),
					 number_after(line, end, "signed:"),
					 g_str_has_prefix(line, "field:__data_loc"), false };
		field->is_rest = !field->size && g_str_has_prefix(line, "field:char ");
		return (field->size || field->is_rest) &&
		       (!field->is_dynamic || field->size == sizeof(uint32_t));
	}
	return false;
}

/* The bits that the print format shows as X, Z or x. */
static uint64_t dead_states_of(const char *description)
{
	g_autoptr(GRegex) entry =
		g_regex_new("\\{ *(0x[[:xdigit:]]+|\\d+) *, *\"[XZx]\" *\\}", G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	uint64_t states = 0;

	for (g_regex_match(entry, description, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *bits = g_match_info_fetch(match, 1);

		states |= g_ascii_strtoull(bits, NULL, 0);
	}
	return states ? states : STATE_EXITED;
}

static bool need_field(struct record_format *record, const char *description, const char *name,
		       struct field *field)
{
	const bool optional = *name == '?';

	if (!find_field(description, name + optional, field)) {
		*field = (struct field){ 0 };
		return optional;
	}
	record->least_size = MAX(record->least_size, (uint32_t)field->offset + field->size);
	return true;
}

static void add_format(struct formats *formats, const char *description)
{
	const char *name =
		description + (g_str_has_prefix(description, "name: ") ? strlen("name: ") : 0);
	const char *id_line = strstr(description, "\nID: ");
	const uint64_t id =
		id_line ? g_ascii_strtoull(id_line + strlen("\nID: "), NULL, 10) : EVENT_IDS;
	struct record_format record = { .known = known_event_named(name, strcspn(name, "\n")) };

	if (id >= EVENT_IDS || formats->count + 1 == MAX_RECORD_FORMATS)
		return;
	if (g_str_has_prefix(name, "kvm_"))
		formats->by_id[id] = KVM_EVENT;
	if (!record.known || !record_can_hold(record.known))
		return;

	bool whole = need_field(&record, description, "common_flags", &record.flags) &&
		     need_field(&record, description, "common_pid", &record.pid);

	for (uint32_t i = 0; whole && i < MAX_FIELDS && record.known->fields[i]; i++)
		whole = need_field(&record, description, record.known->fields[i],
				   &record.fields[i]);
	/* So that each record of it is counted as one that cannot be read. */
	if (!whole)
		record.least_size = UINT32_MAX;
	if (record.known->kind == EVENT_SWITCH)
		record.dead_states = dead_states_of(description);
	formats->has_switch |= whole && record.known->kind == EVENT_SWITCH;
	formats->records[++formats->count] = record;
	formats->by_id[id] = (uint8_t)formats->count;
}

static char *sized_text(struct cursor *cursor)
{
	return cursor_text(cursor, cursor_number(cursor, sizeof(uint64_t)), LONGEST_DESCRIPTION);
}

static void read_events(struct formats *formats, struct cursor *cursor)
{
	for (uint64_t count = cursor_number(cursor, sizeof(uint32_t)); count && !cursor->overrun;
	     count--) {
		g_autofree char *description = sized_text(cursor);

		add_format(formats, description);
	}
}

struct tracing_header formats_read_header(struct cursor *cursor)
{
	struct tracing_header header;

	cursor_skip(cursor, strlen(TRACE_DAT_MAGIC));
	cursor_string(cursor, header.version, sizeof(header.version));
	header.big_endian = cursor_number(cursor, 1);
	cursor_skip(cursor, 1); /* the size of a long, in user space */
	header.page_size = (uint32_t)cursor_number(cursor, sizeof(uint32_t));
	return header;
}

void formats_read_page(struct formats *formats, struct cursor *cursor)
{
	cursor_skip(cursor, sizeof("header_page"));

	g_autofree char *description = sized_text(cursor);

	find_field(description, "commit", &formats->commit);
	find_field(description, "data", &formats->data);
	cursor_skip(cursor, sizeof("header_event"));
	cursor_skip(cursor, cursor_number(cursor, sizeof(uint64_t)));
}

void formats_read_systems(struct formats *formats, struct cursor *cursor)
{
	char name[1];

	for (uint64_t count = cursor_number(cursor, sizeof(uint32_t)); count && !cursor->overrun;
	     count--) {
		cursor_string(cursor, name, sizeof(name));
		read_events(formats, cursor);
	}
}

void formats_read_all(struct formats *formats, struct cursor *cursor)
{
	formats_read_page(formats, cursor);
	read_events(formats, cursor);
	formats_read_systems(formats, cursor);
}
