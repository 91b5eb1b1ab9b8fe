#include "sim/trace/traits.h"

enum {
	MOST_POOLED = 4 << 20, /* in bytes */
	OVERHEAD = 48,	       /* of each text */
};

struct trait_pool {
	GHashTable *texts;
	size_t size;
};

struct trait_pool *trait_pool_new(void)
{
	struct trait_pool *pool = g_new0(struct trait_pool, 1);

	pool->texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return pool;
}

void trait_pool_free(struct trait_pool *pool)
{
	g_hash_table_unref(pool->texts);
	g_free(pool);
}

const char *trait_keep(struct trait_pool *pool, const char *bytes, size_t length)
{
	g_autofree char *text = bytes ? g_strndup(bytes, MIN(length, LONGEST_TRAIT)) : NULL;
	const char *kept = text ? g_hash_table_lookup(pool->texts, text) : NULL;

	if (kept || !text || !*text || pool->size > MOST_POOLED)
		return kept;
	kept = text;
	pool->size += MIN(length, LONGEST_TRAIT) + OVERHEAD;
	g_hash_table_add(pool->texts, g_steal_pointer(&text));
	return kept;
}

const char *trait_keep_uid(struct trait_pool *pool, uint32_t uid)
{
	g_autofree char *text = g_strdup_printf("%u", uid);

	return trait_keep(pool, text, strlen(text));
}

/* Any program can write to trace_marker, and nearly all of that is no sighting. */
static bool decode_sighting(const struct trait_fields *fields, struct trait_pool *pool,
			    struct event *event)
{
	const size_t mark = strlen(SIGHTING_MARK);

	if (fields->length < mark || memcmp(fields->text, SIGHTING_MARK, mark) != 0)
		return false;

	g_autofree char *line = g_strndup(fields->text + mark, fields->length - mark);
	char *rest = NULL;

	event->owner = (int32_t)(g_ascii_strtoull(line, &rest, 10) & INT32_MAX);
	event->is_sighting = true;
	rest += *rest == ' ';
	for (event->trait = 0; event->trait < TRAITS; event->trait++) {
		const size_t name = strlen(trait_names[event->trait]);

		if (g_str_has_prefix(rest, trait_names[event->trait]) && rest[name] == '=') {
			event->text =
				trait_keep(pool, rest + name + 1, strcspn(rest + name + 1, "\n"));
			return true;
		}
	}
	return false;
}

bool trait_decode(const struct known_event *known, const struct trait_fields *fields,
		  struct trait_pool *pool, struct event *event)
{
	if (known->trait == TRAITS)
		return decode_sighting(fields, pool, event);
	event->trait = known->trait;
	event->is_sighting = false;
	event->owner = known->trait == TRAIT_CGROUP ? (int32_t)(fields->number & INT32_MAX) : 0;
	/* The hierarchies of cgroup version 1 are numbered from 1. */
	if (known->trait == TRAIT_CGROUP && (fields->hierarchy || !fields->text))
		return false;
	event->text = known->trait == TRAIT_UID ? trait_keep_uid(pool, (uint32_t)fields->number)
						: trait_keep(pool, fields->text, fields->length);
	return true;
}
