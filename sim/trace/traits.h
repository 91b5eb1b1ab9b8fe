/* Reads the events that tell of a process's traits, in any format, and keeps their texts. */
#pragma once

#include "sim/trace/catalogue.h"

struct trait_pool *trait_pool_new(void);
void trait_pool_free(struct trait_pool *pool);

/*
 * Returns a copy of the bytes up to any NUL, which lasts as long as the pool. It is NULL if they
 * are empty, or if the pool is full, since memory must not follow the trace's length.
 */
const char *trait_keep(struct trait_pool *pool, const char *bytes, size_t length);
const char *trait_keep_uid(struct trait_pool *pool, uint32_t uid);

/* An event's fields, in the catalogue's order. */
struct trait_fields {
	const char *text; /* not terminated; NULL if there is none */
	size_t length;
	uint64_t number; /* the task that has moved, or the uid */
	uint64_t hierarchy;
};

/* Completes an exec or an EVENT_TRAIT. Returns false if it plays no part. */
bool trait_decode(const struct known_event *known, const struct trait_fields *fields,
		  struct trait_pool *pool, struct event *event);
