/* Writes ring-buffer pages, as they come, into a trace.dat file of version 6. */
#pragma once

#include "sim/base/error.h"

/* All that the file says besides its pages. The texts are tracefs's own. */
struct dat_contents {
	uint32_t page_size;
	uint32_t cpus;
	const char *header_page;
	const char *header_event;
	const GPtrArray *formats; /* a system's name, then one event's format, and so on */
	const char *names;	  /* a "TID NAME" line for each task */
	const char *clock;
	const char *machine; /* a machine file */
};

struct dat_writer;

/* Any earlier file at `path` stays until the commit. */
struct dat_writer *dat_writer_open(const char *path, GError **error);
void dat_writer_free(struct dat_writer *writer);

bool dat_writer_begin(struct dat_writer *writer, const struct dat_contents *contents,
		      GError **error);
bool dat_writer_add(struct dat_writer *writer, uint32_t cpu, const void *page, GError **error);

/* Needs no more room on the disk, so it keeps what was added before that was full. */
bool dat_writer_commit(struct dat_writer *writer, bool cut_short, GError **error);
