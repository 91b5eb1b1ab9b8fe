#include "sim/live/scrub.h"

#include <string.h>

#include "sim/trace/binary/cursor.h"

/* A probe's own place; a guest's instruction pointer, and what it touched; and a fault's. */
#define ADDRESS_FIELDS "__probe_ip|rip|guest_rip|info[12]|exit_info[12]|address|ip"

/* From include/linux/ring_buffer.h. A record starts with a word, whose low bits are its type. */
enum {
	COMMIT_OFFSET = 8,
	COMMIT_MASK = (1 << 30) - 1,
	WORD = 4,
	TYPE_MASK = 31,
	TYPE_LONG_DATA = 0,
	TYPE_PADDING = 29,
};

struct secret {
	uint16_t event;
	uint16_t offset;
	uint16_t size;
};

struct scrubber {
	GArray *secrets;
	size_t data_offset;
};

static uint16_t number_in(const GMatchInfo *match, gint group)
{
	g_autofree char *text = g_match_info_fetch(match, group);

	return text ? (uint16_t)g_ascii_strtoull(text, NULL, 10) : 0;
}

/* Adds a format file's fields of these names. */
static void find_fields(const char *format, const char *names, GArray *found)
{
	g_autofree char *pattern =
		g_strdup_printf("field:[^;]* (?:%s);\\s*offset:(\\d+);\\s*size:(\\d+)", names);
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	const char *id = strstr(format, "\nID: ");
	const uint16_t event = id ? (uint16_t)g_ascii_strtoull(id + strlen("\nID: "), NULL, 10) : 0;

	for (g_regex_match(regex, format, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL))
		g_array_append_vals(
			found, &(struct secret){ event, number_in(match, 1), number_in(match, 2) },
			1);
}

struct scrubber *scrubber_new(const GPtrArray *formats, const char *header_page)
{
	struct scrubber *scrubber = g_new(struct scrubber, 1);
	GArray *found = g_array_new(FALSE, FALSE, sizeof(struct secret));

	find_fields(header_page, "data", found);
	*scrubber =
		(struct scrubber){ found, found->len ? g_array_index(found, struct secret, 0).offset
						     : COMMIT_OFFSET + sizeof(long) };
	g_array_set_size(found, 0);
	for (guint i = 1; i < formats->len; i += 2)
		find_fields(formats->pdata[i], ADDRESS_FIELDS, found);
	return scrubber;
}

void scrubber_free(struct scrubber *scrubber)
{
	if (scrubber)
		g_array_unref(scrubber->secrets);
	g_free(scrubber);
}

static void scrub_record(const GArray *secrets, uint8_t *record, size_t size)
{
	for (guint i = 0; size >= sizeof(uint16_t) && i < secrets->len; i++) {
		const struct secret *secret = &g_array_index(secrets, struct secret, i);

		if (secret->event == load_16(record) &&
		    (size_t)secret->offset + secret->size <= size)
			memset(record + secret->offset, 0, secret->size);
	}
}

void scrub_page(const struct scrubber *scrubber, uint8_t *page, size_t size)
{
	const size_t end =
		MIN(size, scrubber->data_offset + (load_32(page + COMMIT_OFFSET) & COMMIT_MASK));

	for (size_t at = scrubber->data_offset; at + WORD + WORD <= end;) {
		const uint32_t type = load_32(page + at) & TYPE_MASK;
		const bool has_length = type == TYPE_LONG_DATA || type == TYPE_PADDING;
		const size_t start = at + WORD + (has_length ? WORD : 0);
		const size_t length = has_length	    ? load_32(page + at + WORD)
				      : type > TYPE_PADDING ? WORD
							    : type * WORD;
		const size_t next = MAX(start, MIN(end, at + WORD + length));

		/* An event that a filter has turned down may stay in place, as padding. */
		if (type == TYPE_PADDING)
			memset(page + start, 0, next - start);
		else if (type < TYPE_PADDING)
			scrub_record(scrubber->secrets, page + start, next - start);
		at = next;
	}
}
