/*
 * The search packs, renumbers and merges states. Were that unsound, it would miss a violation or
 * invent one. So it is compared with a walk of every concrete sequence, which merges nothing.
 */
#include "models/models.h"
#include "sim/verify/search.h"
#include "tests/support/command.h"
#include "tests/support/rig.h"

enum {
	DEPTH = 6,
	NOT_FOUND = DEPTH + 1,
	PROCESSES = 2,
	THREADS = 3,
	BOTH_ROWS = 1 << ROW_POLICY | 1 << ROW_BASELINE,
};

/* Where an exposure begins. The shortest of all would be `DISABLE, exec` nearly every time. */
enum place {
	AT_EXEC,
	AT_THREAD_SWITCH,
	AT_REQUEST,
	ELSEWHERE,
	PLACES,
};

struct depths {
	uint32_t fresh[PLACES];
	uint32_t shared[PLACES];
};

/* A world's pointers lead into itself, so it can be restored in place. */
struct frame {
	struct world world;
	struct engine engine;
	struct cpu cpu;
	uint32_t next_move;
};

static const enum move_kind plain_moves[] = {
	MOVE_FORK,   MOVE_THREAD,	 MOVE_CLONE_VM,	    MOVE_DISABLE,
	MOVE_ENABLE, MOVE_KERNEL_THREAD, MOVE_DROP,	    MOVE_EXEC,
	MOVE_EXIT,   MOVE_MODE_SANDBOX,	 MOVE_MODE_PROTECT, MOVE_MODE_DEFAULT,
};

static void save(struct frame *frame, const struct world *world)
{
	frame->world = *world;
	frame->engine = *world->engine;
	frame->cpu = world->engine->cpus[0];
	frame->next_move = 0;
}

static void restore(struct world *world, const struct frame *frame)
{
	*world = frame->world;
	*world->engine = frame->engine;
	world->engine->cpus[0] = frame->cpu;
}

/* Plays one of the plain moves or, after those, a switch to each slot. */
static bool play(struct world *world, uint32_t choice, struct move *move)
{
	uint32_t processes = 0;

	if (choice < G_N_ELEMENTS(plain_moves))
		*move = (struct move){ .kind = plain_moves[choice] };
	else
		*move = (struct move){ .kind = MOVE_SWITCH,
				       .target = world->names[choice - G_N_ELEMENTS(plain_moves)] };
	for (uint32_t i = 0; i < THREADS; i++)
		processes += world->processes[i].threads != NULL;
	if (move_spawns(move->kind) && (world_task_count(world) == THREADS ||
					(move->kind != MOVE_THREAD && processes == PROCESSES)))
		return false;
	return !world_objection(world, move->kind, 0, world_find(world, move->target)) &&
	       world_play(world, move, NULL);
}

static enum place place_of_move(enum move_kind kind, bool loaded_mm, bool after_violation)
{
	if (kind == MOVE_EXEC)
		return AT_EXEC;
	if (loaded_mm || after_violation)
		return ELSEWHERE;
	return kind == MOVE_SWITCH ? AT_THREAD_SWITCH : AT_REQUEST;
}

static enum place place_of_gap(enum gap gap)
{
	if (gap == GAP_REQUEST || gap == GAP_REQUEST_AFTER_EXEC)
		return AT_REQUEST;
	if (gap == GAP_THREADS)
		return AT_THREAD_SWITCH;
	return gap == GAP_EXEC ? AT_EXEC : ELSEWHERE;
}

static struct depths nothing_found(void)
{
	struct depths depths;

	for (uint32_t place = 0; place < PLACES; place++)
		depths.fresh[place] = depths.shared[place] = NOT_FOUND;
	return depths;
}

static void lower(uint32_t *least, uint32_t depth)
{
	*least = MIN(*least, depth);
}

static struct depths walk_every_sequence(const struct engine_setup *setup)
{
	g_autofree struct frame *frames = g_new(struct frame, DEPTH);
	struct world *world = world_new(setup, BOARD_ONE_CPU);
	struct depths depths = nothing_found();

	save(frames, world);
	for (uint32_t depth = 1; depth > 0;) {
		struct frame *frame = &frames[depth - 1];
		const bool after_violation = frame->world.history.violated;
		struct move move;

		if (frame->next_move == G_N_ELEMENTS(plain_moves) + frame->world.slots) {
			if (--depth)
				restore(world, frame - 1);
			continue;
		}
		if (!play(world, frame->next_move++, &move))
			continue;

		const rowset exposed = world->engine->cpus[0].exposed;
		const struct effect *effect = &world->effects[0];
		const enum place place =
			place_of_move(move.kind, effect->loaded_mm, after_violation);
		const bool fresh = exposed == 1U << ROW_POLICY;

		if (fresh)
			lower(&depths.fresh[place], depth);
		if (exposed == BOTH_ROWS && (effect->entered_exposure >> ROW_POLICY & 1) &&
		    (place != ELSEWHERE || !after_violation))
			lower(&depths.shared[place], depth);
		if (fresh || depth == DEPTH)
			restore(world, frame);
		else
			save(&frames[depth++], world);
	}
	world_free(world);
	return depths;
}

static struct depths search_packed_states(const struct engine_setup *setup)
{
	const struct bounds bounds = { .board = BOARD_ONE_CPU,
				       .processes = PROCESSES,
				       .threads = THREADS,
				       .max_states = UINT32_MAX };
	struct depths depths = nothing_found();
	struct search search;

	search_run(&search, setup, &bounds);
	cr_assert(search.complete);
	for (uint32_t gap = 0; gap < GAP_COUNT; gap++) {
		if (search.fresh[gap].moves)
			lower(&depths.fresh[place_of_gap(gap)], search.fresh[gap].moves->len);
		if (search.shared[gap].moves)
			lower(&depths.shared[place_of_gap(gap)], search.shared[gap].moves->len);
	}
	search_clear(&search);
	return depths;
}

Test(search, it_finds_each_exposure_at_the_depth_at_which_a_naive_walk_does)
{
	static const struct {
		const struct ibpb_policy *policy;
		enum threat threat;
	} cases[] = {
		{ &policy_prctl, THREAT_PROMISED },  { &policy_on, THREAT_PROMISED },
		{ &policy_rfc_v2, THREAT_PROMISED }, { &policy_cve_2023_0045, THREAT_PAIRS },
		{ &policy_off, THREAT_ALL },
	};
	const struct hardware *hardware = BOARD_HARDWARE(BOARD_ONE_CPU);
	const struct kernel baseline = rig_boot(&policy_prctl, &linux_6_1, hardware, "");

	for_each_case(each, cases) {
		const struct kernel kernel = rig_boot(each->policy, &linux_6_1, hardware, "");
		const struct engine_setup setup = { .kernels = { &kernel, &baseline },
						    .rows = SEARCH_ROWS,
						    .threat = each->threat };
		const struct depths naive = walk_every_sequence(&setup);
		const struct depths packed = search_packed_states(&setup);

		cr_expect(naive.shared[AT_EXEC] < NOT_FOUND, "the walk has found nothing");
		for (uint32_t place = 0; place < PLACES; place++) {
			/*
			 * After a violation the search keeps some shared ones that the walk skips.
			 */
			const bool shared_agree =
				place == ELSEWHERE ? packed.shared[place] <= naive.shared[place]
						   : packed.shared[place] == naive.shared[place];

			cr_expect(packed.fresh[place] == naive.fresh[place] && shared_agree,
				  "%s, place %u: new at %u and shared at %u, but naively %u and %u",
				  each->policy->name, place, packed.fresh[place],
				  packed.shared[place], naive.fresh[place], naive.shared[place]);
		}
	}
}
