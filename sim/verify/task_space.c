/*
 * The space of tasks: their switches, forks, execs, exits and requests, on one CPU or on two SMT
 * siblings.
 *
 * It has millions of states, so each is packed into a few dozen bytes (see state.h). One world
 * serves the whole search, and a state is unpacked into it to be expanded.
 */
#include <string.h>

#include "sim/verify/space.h"

enum {
	MAX_TRANSITIONS = WORLD_MAX_CPUS * (SEARCHED_MOVES + SEARCH_MAX_TASKS),
	BATCH = 64,
};

struct task_space {
	const struct bounds *bounds;
	const struct engine_setup *setup;
	struct codec codec;
};

/* The counts that the bounds limit. */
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

static bool within_bounds(const struct task_space *space, const struct population *population,
			  enum move_kind kind, uint32_t cpu)
{
	const struct bounds *bounds = space->bounds;
	const struct cpu *state = &space->codec.world->engine->cpus[cpu];

	if (kind == MOVE_SPEC_ALLOW && !bounds->spec_allow)
		return false;
	if (move_kinds[kind].step == STEP_JOIN)
		return bounds->domains;
	if (move_kinds[kind].which == IBPB_PR_IBPB_MODE)
		return !bounds->no_modes;
	if (kind == MOVE_DROP)
		return state->loaded_mm != IBPB_MM_NONE;
	if ((kind == MOVE_FORK_REUSE || kind == MOVE_EXEC_REUSE) && !bounds->reuse)
		return false;
	if (move_spawns(kind) &&
	    (population->threads == bounds->threads ||
	     (kind != MOVE_THREAD && population->processes == bounds->processes)))
		return false;
	return population->forced + newly_forced(&space->codec, kind, state->current) <=
	       bounds->forced;
}

static uint32_t list_moves(const struct task_space *space, struct transition *moves)
{
	const struct world *world = space->codec.world;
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
				    within_bounds(space, &population, kind, cpu))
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

/* Keys hold no names, so the path is played again in a new world that keeps them. */
static struct sequence retrace(void *data, const GArray *path)
{
	struct task_space *space = data;
	struct codec *codec = &space->codec;
	struct world *searched = codec->world;
	const struct sequence sequence = sequence_new(space->bounds->board);

	codec->world = world_new(space->setup, sequence.board);
	for (guint i = 0; i < path->len; i++) {
		const struct transition step = g_array_index(path, struct transition, i);

		renumber(codec);

		const struct move move = transition_named(codec->world, step);

		g_array_append_val(sequence.moves, move);
		world_move(codec->world, step.kind, step.cpu, &codec->world->tasks[step.slot]);
	}
	world_free(codec->world);
	codec->world = searched;
	return sequence;
}

static bool expand(void *data, struct searcher *searcher, const void *from)
{
	struct task_space *space = data;
	struct transition moves[MAX_TRANSITIONS];

	codec_unpack(&space->codec, from);

	const uint32_t count = list_moves(space, moves);

	for (uint32_t i = 0; i < count; i++) {
		struct key to;
		const struct judgement judgement = judge_move(&space->codec, from, moves[i], &to);

		searcher_offer(searcher, moves[i], &judgement, &to);
	}
	return !space->codec.overflowed;
}

void search_tasks(struct search *search, const struct engine_setup *setup)
{
	const struct bounds *bounds = &search->bounds;
	struct task_space tasks = { .bounds = bounds, .setup = setup };
	struct key start;

	codec_init(&tasks.codec, world_new(setup, bounds->board), bounds->threads);
	codec_pack(&tasks.codec, &start);
	search_space(search,
		     &(struct space){ tasks.codec.key_size, bounds->max_states, BATCH, expand,
				      retrace, &tasks },
		     &start);
	world_free(tasks.codec.world);
	codec_clear(&tasks.codec);
}
