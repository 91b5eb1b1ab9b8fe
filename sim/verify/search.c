#include "sim/verify/search.h"

#include <string.h>

enum {
	MAX_TRANSITIONS = WORLD_MAX_CPUS * (SEARCHED_MOVES + SEARCH_MAX_TASKS)
};

/* How a state was first reached. */
struct origin {
	uint32_t parent;
	struct transition move;
};

struct successor {
	struct key key;
	struct origin origin;
	uint64_t hash;
};

/* Successors are looked up in batches, so that their cache misses overlap. */
enum {
	BATCH = 64
};

struct searcher {
	struct search *search;
	const struct engine_setup *setup;
	struct codec codec;
	struct intern states;
	GArray *origins;
	struct judgement found;
	struct successor batch[BATCH + MAX_TRANSITIONS];
	uint32_t batched;
};

/* What the bounds are measured by. */
struct population {
	uint32_t processes;
	uint32_t threads;
	uint32_t forced;
};

static bool is_forced(const struct task *task)
{
	return task->intent.forced || task->intent.seccomp;
}

/* How many more threads are force-disabled or have a filter after the move. */
static uint32_t newly_forced(const struct codec *codec, enum move_kind kind,
			     const struct task *caller)
{
	uint32_t count = 0;

	if (move_spawns(kind))
		return is_forced(caller);
	if (kind == MOVE_TSYNC && codec->keeps_seccomp)
		for_each_thread(thread, caller->process)
			count += !is_forced(thread);
	else if (kind == MOVE_FORCE_DISABLE ||
		 (codec->keeps_seccomp && (kind == MOVE_SECCOMP || kind == MOVE_SPEC_ALLOW)))
		count = !is_forced(caller);
	return count;
}

static bool within_bounds(const struct searcher *searcher, const struct population *population,
			  enum move_kind kind, uint32_t cpu)
{
	const struct bounds *bounds = &searcher->search->bounds;
	const struct cpu *state = &searcher->codec.world->engine->cpus[cpu];

	if (kind == MOVE_SPEC_ALLOW && !bounds->spec_allow)
		return false;
	if (kind == MOVE_DROP)
		return state->loaded_mm != IBPB_MM_NONE;
	if ((kind == MOVE_FORK_REUSE || kind == MOVE_EXEC_REUSE) && !bounds->reuse)
		return false;
	if (move_spawns(kind) &&
	    (population->threads == bounds->threads ||
	     (kind != MOVE_THREAD && population->processes == bounds->processes)))
		return false;
	return population->forced + newly_forced(&searcher->codec, kind, state->current) <=
	       bounds->forced;
}

static uint32_t list_moves(const struct searcher *searcher, struct transition *moves)
{
	const struct world *world = searcher->codec.world;
	struct population population = { .threads = world_task_count(world) };
	uint32_t count = 0;

	for (uint32_t slot = 0; slot < world->slots; slot++) {
		population.processes += world->processes[slot].threads != NULL;
		population.forced += world->tasks[slot].process && is_forced(&world->tasks[slot]);
	}
	for (uint32_t cpu = 0; cpu < world->cpus; cpu++)
		for (uint32_t kind = 0; kind < SEARCHED_MOVES; kind++)
			for (uint32_t slot = 0; slot < (kind == MOVE_SWITCH ? world->slots : 1);
			     slot++)
				if (!world_objection(world, kind, cpu, &world->tasks[slot]) &&
				    within_bounds(searcher, &population, kind, cpu))
					moves[count++] =
						(struct transition){ (uint8_t)kind, (uint8_t)cpu,
								     (uint8_t)slot };
	return count;
}

/* Renumbers the world as the search did, and lets each name follow its task. */
static void renumber(struct codec *codec)
{
	struct world *world = codec->world;
	struct task_name names[SEARCH_MAX_TASKS];
	struct key key;

	codec_pack(codec, &key);
	for (uint32_t i = 0; i < SEARCH_MAX_TASKS; i++)
		names[i] = world->names[codec->order[i]];
	codec_unpack(codec, &key);
	memcpy(world->names, names, sizeof(names));
}

/* Plays the way to a state again from the start, this time with names. */
static struct sequence retrace(struct searcher *searcher, struct origin last)
{
	struct codec *codec = &searcher->codec;
	struct world *searched = codec->world;
	struct sequence sequence = sequence_new(searcher->search->bounds.board);
	g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(struct transition));

	g_array_prepend_val(path, last.move);
	while (last.parent) {
		last = g_array_index(searcher->origins, struct origin, last.parent);
		g_array_prepend_val(path, last.move);
	}
	codec->world = world_new(searcher->setup, sequence.board);
	for (guint i = 0; i < path->len; i++) {
		const struct transition step = g_array_index(path, struct transition, i);

		renumber(codec);

		const struct move move = { .kind = step.kind,
					   .cpu = step.cpu,
					   .target = codec->world->names[step.slot] };

		g_array_append_val(sequence.moves, move);
		world_move(codec->world, step.kind, step.cpu, &codec->world->tasks[step.slot]);
	}
	world_free(codec->world);
	codec->world = searched;
	return sequence;
}

static void record(struct searcher *searcher, uint32_t gaps, uint32_t *found,
		   struct sequence *sequences, struct origin origin)
{
	for (gaps &= ~*found, *found |= gaps; gaps; gaps &= gaps - 1)
		sequences[__builtin_ctz(gaps)] = retrace(searcher, origin);
}

static void record_change(struct searcher *searcher, struct change change, struct origin origin)
{
	struct search *search = searcher->search;

	for (uint32_t i = 0; i < search->change_count; i++)
		if (same_change(&search->changes[i], &change))
			return;
	if (search->change_count == MAX_CHANGES)
		return;
	change.sequence = retrace(searcher, origin);
	search->changes[search->change_count++] = change;
}

static void record_changes(struct searcher *searcher, const struct judgement *judgement,
			   struct origin origin)
{
	for (uint32_t aspect = 0; aspect < ASPECT_COUNT; aspect++) {
		const struct change change = { .aspect = aspect,
					       .kind = origin.move.kind,
					       .answers = { judgement->answers[0][aspect],
							    judgement->answers[1][aspect] } };

		if (change.answers[0] != change.answers[1])
			record_change(searcher, change, origin);
	}
}

/* Appends the state's successors to the batch. */
static void expand(struct searcher *searcher, uint32_t state)
{
	struct search *search = searcher->search;
	struct codec *codec = &searcher->codec;
	struct transition moves[MAX_TRANSITIONS];
	struct key from = { 0 };

	memcpy(&from, intern_item(&searcher->states, state), codec->key_size);
	codec_unpack(codec, &from);

	const uint32_t count = list_moves(searcher, moves);

	for (uint32_t i = 0; i < count; i++) {
		struct successor *next = &searcher->batch[searcher->batched];
		const struct judgement judgement = judge_move(codec, &from, moves[i], &next->key);

		next->origin = (struct origin){ state, moves[i] };
		record(searcher, judgement.fresh, &searcher->found.fresh, search->fresh,
		       next->origin);
		record(searcher, judgement.shared, &searcher->found.shared, search->shared,
		       next->origin);
		record_changes(searcher, &judgement, next->origin);
		searcher->batched += judgement.moved && !judgement.fresh;
	}
	search->transitions += count;
}

static void add_batch(struct searcher *searcher)
{
	struct successor *end = searcher->batch + searcher->batched;

	for (struct successor *next = searcher->batch; next < end; next++)
		next->hash = intern_hash(&searcher->states, &next->key);
	for (const struct successor *next = searcher->batch; next < end; next++)
		if (intern_add(&searcher->states, &next->key, next->hash) == searcher->origins->len)
			g_array_append_val(searcher->origins, next->origin);
	searcher->batched = 0;
}

void search_run(struct search *search, const struct engine_setup *setup,
		const struct bounds *bounds)
{
	struct world *world = world_new(setup, bounds->board);
	struct searcher searcher = {
		.search = search,
		.setup = setup,
		.origins = g_array_sized_new(FALSE, TRUE, sizeof(struct origin), 1),
	};
	struct key start;
	uint32_t next = 0;

	*search = (struct search){ .bounds = *bounds };
	codec_init(&searcher.codec, world, bounds->threads);
	intern_init(&searcher.states, searcher.codec.key_size);
	codec_pack(&searcher.codec, &start);
	intern_add(&searcher.states, &start, intern_hash(&searcher.states, &start));
	g_array_set_size(searcher.origins, 1);
	while (next < searcher.states.count && searcher.states.count < bounds->max_states &&
	       !searcher.codec.overflowed) {
		while (next < searcher.states.count && searcher.batched < BATCH)
			expand(&searcher, next++);
		add_batch(&searcher);
	}
	search->states = searcher.states.count;
	search->complete = next == searcher.states.count && !searcher.codec.overflowed;

	g_array_unref(searcher.origins);
	intern_clear(&searcher.states);
	codec_clear(&searcher.codec);
	world_free(world);
}

void search_clear(struct search *search)
{
	for (uint32_t i = 0; i < search->change_count; i++)
		sequence_clear(&search->changes[i].sequence);
	for (uint32_t gap = 0; gap < GAP_COUNT; gap++) {
		sequence_clear(&search->fresh[gap]);
		sequence_clear(&search->shared[gap]);
	}
}
