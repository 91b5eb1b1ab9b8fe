/*
 * The format wants each CPU's pages together. They are appended in any order and sorted in place
 * at the end, since a file for each CPU would need the room twice.
 */
#include "sim/trace/binary/dat_writer.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "sim/base/bytes.h"
#include "sim/base/draft.h"
#include "sim/base/ledger.h"
#include "sim/trace/binary/dat_file.h"
#include "sim/trace/source.h"

struct dat_writer {
	struct draft draft;
	GString *head; /* up to the options */
	char *machine;
	char *clock;
	uint32_t page_size;
	uint32_t cpus;
	uint64_t start;	 /* of the pages */
	uint32_t *pages; /* by CPU: how many it has */
	GArray *owners;	 /* uint32_t by page: its CPU */
};

struct dat_writer *dat_writer_open(const char *path, GError **error)
{
	/* It shows what every user of the machine has run. */
	static const struct output_kind recording = { "recording", TRACE_DAT_MAGIC, RECORDING_MARK,
						      .is_private = true };
	GStatBuf status;

	if (g_str_equal(path, "-") || is_same_file(path, "/dev/stdout") ||
	    (g_stat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
		fail(error, "a recording is sorted in place, so %s must be an ordinary file", path);
		return NULL;
	}

	struct dat_writer *writer = g_new0(struct dat_writer, 1);

	writer->head = g_string_new(NULL);
	writer->owners = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	if (draft_open(&writer->draft, path, &recording, error))
		return writer;
	dat_writer_free(writer);
	return NULL;
}

void dat_writer_free(struct dat_writer *writer)
{
	if (!writer)
		return;
	draft_clear(&writer->draft);
	g_string_free(writer->head, TRUE);
	g_array_unref(writer->owners);
	g_free(writer->machine);
	g_free(writer->clock);
	g_free(writer->pages);
	g_free(writer);
}

static bool write_at(const struct dat_writer *writer, uint64_t offset, const void *bytes,
		     size_t size, GError **error)
{
	for (size_t done = 0; done < size;) {
		const ssize_t count = pwrite(fileno(writer->draft.file), (const char *)bytes + done,
					     size - done, (off_t)(offset + done));

		if (count < 0)
			return fail_errno(error, "write", writer->draft.path);
		done += (size_t)count;
	}
	return true;
}

static uint64_t page_offset(const struct dat_writer *writer, uint64_t page)
{
	return writer->start + page * writer->page_size;
}

static bool read_page(const struct dat_writer *writer, uint32_t page, void *bytes, GError **error)
{
	errno = EIO; /* should the file have shrunk */
	return pread(fileno(writer->draft.file), bytes, writer->page_size,
		     (off_t)page_offset(writer, page)) == (ssize_t)writer->page_size ||
	       fail_errno(error, "read back", writer->draft.path);
}

static void put_option(GString *out, enum dat_option id, const char *text)
{
	put_u16(out, (uint16_t)id);
	put_u32(out, (uint32_t)strlen(text) + 1);
	put_string(out, text);
}

static GString *header_of(const struct dat_writer *writer, bool cut_short)
{
	g_autofree char *machine =
		g_strconcat(RECORDING_MARK, cut_short ? CUT_SHORT_MARK : "", writer->machine, NULL);
	GString *out = g_string_new_len(writer->head->str, (gssize)writer->head->len);
	uint64_t page = 0;

	put_string(out, "options  ");
	put_option(out, OPTION_UNAME, machine);
	put_option(out, OPTION_CLOCK, writer->clock);
	put_u16(out, OPTION_DONE);
	put_string(out, "flyrecord");
	for (uint32_t cpu = 0; cpu < writer->cpus; page += writer->pages[cpu++]) {
		put_u64(out, page_offset(writer, page));
		put_u64(out, (uint64_t)writer->pages[cpu] * writer->page_size);
	}
	put_counted(out, writer->clock);
	return out;
}

static void put_head(GString *out, const struct dat_contents *contents)
{
	const GPtrArray *formats = contents->formats;

	put_string(out, TRACE_DAT_MAGIC "6");
	put_u8(out, 0); /* little-endian */
	put_u8(out, sizeof(long));
	put_u32(out, contents->page_size);
	put_string(out, "header_page");
	put_counted(out, contents->header_page);
	put_string(out, "header_event");
	put_counted(out, contents->header_event);
	put_u32(out, 0); /* ftrace's own events */
	put_u32(out, formats->len / 2);
	for (guint i = 0; i < formats->len; i += 2) {
		put_string(out, formats->pdata[i]);
		put_u32(out, 1);
		put_counted(out, formats->pdata[i + 1]);
	}
	put_u32(out, 0); /* kallsyms */
	put_u32(out, 0); /* printk formats */
	put_counted(out, contents->names);
	put_u32(out, contents->cpus);
}

bool dat_writer_begin(struct dat_writer *writer, const struct dat_contents *contents,
		      GError **error)
{
	put_head(writer->head, contents);
	writer->machine = g_strdup(contents->machine);
	writer->clock = g_strdup_printf("[%s]\n", contents->clock);
	writer->page_size = contents->page_size;
	writer->cpus = contents->cpus;
	writer->pages = g_new0(uint32_t, contents->cpus);

	/* The longer of the two headers takes the room for either. */
	g_autoptr(GString) header = header_of(writer, true);

	writer->start = round_up(header->len, writer->page_size);
	put_zeros(header, writer->start - header->len);
	return write_at(writer, 0, header->str, header->len, error);
}

bool dat_writer_add(struct dat_writer *writer, uint32_t cpu, const void *page, GError **error)
{
	if (!write_at(writer, page_offset(writer, writer->owners->len), page, writer->page_size,
		      error))
		return false;
	g_array_append_val(writer->owners, cpu);
	writer->pages[cpu]++;
	return true;
}

/* Moves a page to its place, the page from there to its own, and so on round to the first. */
static bool rotate(const struct dat_writer *writer, uint32_t *places, uint32_t first,
		   GError **error)
{
	g_autofree char *room = g_malloc(2 * (size_t)writer->page_size);
	char *const hands[2] = { room, room + writer->page_size };
	bool ok = read_page(writer, first, hands[0], error);

	for (uint32_t page = first, hand = 0; ok && places[page] != page; hand ^= 1) {
		const uint32_t place = places[page];

		ok = read_page(writer, place, hands[hand ^ 1], error) &&
		     write_at(writer, page_offset(writer, place), hands[hand], writer->page_size,
			      error);
		places[page] = page;
		page = place;
	}
	return ok;
}

static bool sort_pages(const struct dat_writer *writer, GError **error)
{
	const uint32_t count = writer->owners->len;
	uint32_t *next = g_new0(uint32_t, writer->cpus + 1);
	uint32_t *places = g_new(uint32_t, count + 1);
	bool ok = true;

	for (uint32_t cpu = 1; cpu < writer->cpus; cpu++)
		next[cpu] = next[cpu - 1] + writer->pages[cpu - 1];
	for (uint32_t page = 0; page < count; page++)
		places[page] = next[g_array_index(writer->owners, uint32_t, page)]++;
	for (uint32_t page = 0; ok && page < count; page++)
		ok = places[page] == page || rotate(writer, places, page, error);
	g_free(next);
	g_free(places);
	return ok;
}

bool dat_writer_commit(struct dat_writer *writer, bool cut_short, GError **error)
{
	g_autoptr(GString) header = header_of(writer, cut_short);

	put_zeros(header, writer->start - header->len);
	/* A full disk may have left part of a page. */
	if (ftruncate(fileno(writer->draft.file), (off_t)page_offset(writer, writer->owners->len)))
		return fail_errno(error, "write", writer->draft.path);
	return sort_pages(writer, error) && write_at(writer, 0, header->str, header->len, error) &&
	       draft_commit(&writer->draft, error);
}
