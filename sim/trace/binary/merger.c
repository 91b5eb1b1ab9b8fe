#include "sim/trace/binary/merger.h"

#include <unistd.h>

#include "sim/base/agenda.h"
#include "sim/trace/spill.h"

enum {
	CHUNK_EVENTS = 64,
	CHUNK_SIZE = CHUNK_EVENTS * sizeof(struct event),
	MOST_IN_MEMORY = (6 << 20) / CHUNK_SIZE,
};

/* All but a lane's last are full. */
struct chunk {
	struct chunk *next;
	struct event *events; /* NULL while they are in the file */
	uint64_t offset;
};

struct lane {
	struct chunk *first; /* it and the last are in memory */
	struct chunk *last;
	uint32_t taken; /* of the first */
	uint32_t added; /* to the last */
};

struct merger {
	struct lane *lanes;
	struct agenda agenda;
	GPtrArray *spare; /* room for CHUNK_EVENTS each */
	uint32_t in_memory;
	int fd;
	uint64_t file_size;
	uint64_t in_file;
};

struct merger *merger_new(void)
{
	struct merger *merger = g_new0(struct merger, 1);

	merger->spare = g_ptr_array_new_with_free_func(g_free);
	merger->fd = -1;
	agenda_reserve(&merger->agenda, 1);
	merger->lanes = g_new0(struct lane, 1);
	return merger;
}

void merger_free(struct merger *merger)
{
	if (!merger)
		return;
	for (uint32_t id = 0; id < merger->agenda.size; id++) {
		for (struct chunk *chunk = merger->lanes[id].first, *next; chunk; chunk = next) {
			next = chunk->next;
			g_free(chunk->events);
			g_free(chunk);
		}
	}
	if (merger->fd >= 0)
		close(merger->fd);
	g_ptr_array_unref(merger->spare);
	agenda_clear(&merger->agenda);
	g_free(merger->lanes);
	g_free(merger);
}

static struct event *take_room(struct merger *merger)
{
	GPtrArray *spare = merger->spare;

	merger->in_memory++;
	return spare->len ? g_ptr_array_steal_index(spare, spare->len - 1) : g_malloc(CHUNK_SIZE);
}

static void give_room(struct merger *merger, struct chunk *chunk)
{
	merger->in_memory--;
	g_ptr_array_add(merger->spare, g_steal_pointer(&chunk->events));
}

static bool put_away(struct merger *merger, struct chunk *chunk, GError **error)
{
	if (merger->fd < 0 && (merger->fd = spill_open(error)) < 0)
		return false;
	if (!merger->in_file++)
		merger->file_size = 0;
	chunk->offset = merger->file_size;
	merger->file_size += CHUNK_SIZE;
	if (!spill_write(merger->fd, chunk->offset, chunk->events, CHUNK_SIZE, error))
		return false;
	give_room(merger, chunk);
	return true;
}

static bool fetch(struct merger *merger, struct chunk *chunk, GError **error)
{
	merger->in_file--;
	chunk->events = take_room(merger);
	return read_fully_at(merger->fd, "a temporary file", chunk->offset, chunk->events,
			     CHUNK_SIZE, error) >= 0;
}

static void add_lanes(struct merger *merger, uint32_t count)
{
	uint32_t id = merger->agenda.size;

	agenda_reserve(&merger->agenda, count);
	merger->lanes = g_renew(struct lane, merger->lanes, merger->agenda.size);
	while (id < merger->agenda.size)
		merger->lanes[id++] = (struct lane){ 0 };
}

static bool add_chunk(struct merger *merger, struct lane *lane, GError **error)
{
	if (lane->last != lane->first && merger->in_memory >= MOST_IN_MEMORY &&
	    !put_away(merger, lane->last, error))
		return false;

	struct chunk *chunk = g_new0(struct chunk, 1);

	chunk->events = take_room(merger);
	*(lane->first ? &lane->last->next : &lane->first) = chunk;
	lane->last = chunk;
	lane->added = 0;
	return true;
}

bool merger_add(struct merger *merger, uint32_t lane_id, const struct event *event, GError **error)
{
	if (lane_id >= merger->agenda.size)
		add_lanes(merger, lane_id + 1);

	struct lane *lane = &merger->lanes[lane_id];

	if (!lane->first)
		agenda_set(&merger->agenda, lane_id, event->time_ns);
	if ((!lane->first || lane->added == CHUNK_EVENTS) && !add_chunk(merger, lane, error))
		return false;
	lane->last->events[lane->added++] = *event;
	return true;
}

static bool drop_chunk(struct merger *merger, struct lane *lane, GError **error)
{
	struct chunk *chunk = lane->first;

	lane->first = chunk->next;
	lane->last = lane->first ? lane->last : NULL;
	lane->taken = 0;
	give_room(merger, chunk);
	g_free(chunk);
	return !lane->first || lane->first->events || fetch(merger, lane->first, error);
}

gssize merger_take(struct merger *merger, uint64_t until, struct event *events, size_t room,
		   GError **error)
{
	size_t count = 0;

	while (count < room && agenda_first(&merger->agenda).time <= MIN(until, NEVER - 1)) {
		const uint32_t id = (uint32_t)agenda_first(&merger->agenda).id;
		struct lane *lane = &merger->lanes[id];

		events[count++] = lane->first->events[lane->taken++];
		if (lane->taken == (lane->first == lane->last ? lane->added : CHUNK_EVENTS) &&
		    !drop_chunk(merger, lane, error))
			return -1;
		agenda_set(&merger->agenda, id,
			   lane->first ? lane->first->events[lane->taken].time_ns : NEVER);
	}
	return (gssize)count;
}
