/*
 * A recording is made to be handed on, and an address in it would give away where the kernel lies
 * in memory. This blanks every field that may hold one, in the ring buffer's own pages.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

struct scrubber;

/* `formats` has each event's system and then its format file; `header_page` is tracefs's file. */
struct scrubber *scrubber_new(const GPtrArray *formats, const char *header_page);
void scrubber_free(struct scrubber *scrubber);

void scrub_page(const struct scrubber *scrubber, uint8_t *page, size_t size);
