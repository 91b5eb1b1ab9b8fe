/*
 * A set of byte strings of one size, numbered in order of arrival.
 *
 * A search holds millions of them and looks each up a dozen times. GHashTable would add a
 * pointer and an allocation to every entry, and cannot prefetch.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct intern {
	size_t size; /* a multiple of 8 */
	uint32_t count;
	uint8_t *items;
	uint64_t *buckets; /* the hash's upper half and the item's number plus one, or 0 */
	uint32_t bucket_bits;
};

void intern_init(struct intern *set, size_t size);
void intern_clear(struct intern *set);

/* Also starts fetching the bucket, so hash a batch before adding it. */
uint64_t intern_hash(const struct intern *set, const void *item);

/* Returns the item's number. It is new if that is the count from before the call. */
uint32_t intern_add(struct intern *set, const void *item, uint64_t hash);

/* Valid until the next addition. */
static inline const void *intern_item(const struct intern *set, uint32_t number)
{
	return set->items + number * set->size;
}
