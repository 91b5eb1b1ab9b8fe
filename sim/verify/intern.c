#include "sim/verify/intern.h"

#include <glib.h>
#include <string.h>

enum {
	FIRST_BUCKET_BITS = 8
};

static uint64_t word_at(const void *item, size_t offset)
{
	uint64_t word;

	memcpy(&word, (const uint8_t *)item + offset, sizeof(word));
	return word;
}

static size_t bucket_of(const struct intern *set, uint64_t hash)
{
	return hash >> (64 - set->bucket_bits);
}

static size_t after(const struct intern *set, size_t bucket)
{
	return (bucket + 1) & (((size_t)1 << set->bucket_bits) - 1);
}

/* At most half the buckets are in use. */
static void resize(struct intern *set, uint32_t bits)
{
	const size_t old_count = set->buckets ? (size_t)1 << set->bucket_bits : 0;
	uint64_t *old = set->buckets;

	set->bucket_bits = bits;
	set->buckets = g_new0(uint64_t, (size_t)1 << bits);
	set->items = g_realloc_n(set->items, (size_t)1 << (bits - 1), set->size);
	for (size_t i = 0; i < old_count; i++) {
		size_t bucket = bucket_of(set, old[i]);

		while (old[i] && set->buckets[bucket])
			bucket = after(set, bucket);
		set->buckets[bucket] |= old[i];
	}
	g_free(old);
}

void intern_init(struct intern *set, size_t size)
{
	g_assert(size % sizeof(uint64_t) == 0);
	*set = (struct intern){ .size = size };
	resize(set, FIRST_BUCKET_BITS);
}

void intern_clear(struct intern *set)
{
	g_clear_pointer(&set->items, g_free);
	g_clear_pointer(&set->buckets, g_free);
}

uint64_t intern_hash(const struct intern *set, const void *item)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	uint64_t hash = 0;

	for (size_t offset = 0; offset < set->size; offset += sizeof(hash))
		hash = ((hash ^ hash >> 29) + word_at(item, offset)) * golden_ratio;
	hash = (hash ^ hash >> 32) * golden_ratio & ~(uint64_t)UINT32_MAX;
	__builtin_prefetch(&set->buckets[bucket_of(set, hash)]);
	return hash;
}

static bool same(const struct intern *set, const void *item, const void *other)
{
	uint64_t difference = 0;

	for (size_t offset = 0; offset < set->size; offset += sizeof(difference))
		difference |= word_at(item, offset) ^ word_at(other, offset);
	return !difference;
}

uint32_t intern_add(struct intern *set, const void *item, uint64_t hash)
{
	if (set->count == 1U << (set->bucket_bits - 1))
		resize(set, set->bucket_bits + 1);

	size_t bucket = bucket_of(set, hash);

	for (; set->buckets[bucket]; bucket = after(set, bucket)) {
		const uint32_t number = (uint32_t)set->buckets[bucket] - 1;

		if ((set->buckets[bucket] ^ hash) >> 32 == 0 &&
		    same(set, item, intern_item(set, number)))
			return number;
	}
	memcpy(set->items + set->count * set->size, item, set->size);
	set->buckets[bucket] = hash | ++set->count;
	return set->count - 1;
}
