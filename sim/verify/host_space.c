/*
 * The space of a host: threads that run guests, and programs in the BPF JIT.
 *
 * It has only thousands of states, so a key serves only to recognise a state and is never unpacked.
 * To return to a state, the search plays its path again in a new host.
 */
#include "sim/verify/host_key.h"
#include "sim/verify/space.h"

/*
 * These limits lie far beyond what the bounds allow. Only a policy whose own state keeps growing,
 * such as a counter, reaches them, and playing its ever longer paths would take hours.
 */
enum {
	MAX_DEPTH = 40,
	MAX_STATES = 100000,
};

struct host_space {
	const struct bounds *bounds;
	const struct engine_setup *setup;
};

/* Returns a new host at the end of the path. Appends the moves to `named`, unless that is NULL. */
static struct host *play(const struct host_space *space, const GArray *path, GArray *named)
{
	struct host *host = host_new(space->setup, space->bounds->board);

	for (guint i = 0; i < path->len; i++) {
		const struct move move =
			transition_named(host->world, g_array_index(path, struct transition, i));

		host_move(host, &move);
		if (named)
			g_array_append_val(named, move);
	}
	return host;
}

static struct sequence retrace(void *data, const GArray *path)
{
	const struct host_space *space = data;
	const struct sequence sequence = sequence_new(space->bounds->board);

	host_free(play(space, path, sequence.moves));
	return sequence;
}

static bool within_bounds(const struct bounds *bounds, const struct host *host,
			  const struct move *move)
{
	const struct world *world = host->world;
	const struct task *task = world->engine->cpus[move->cpu].current;

	switch (move->kind) {
	case MOVE_FORK:
		/*
		 * No process exits on a host, so the limit is reached once the last allowed process
		 * slot is in use.
		 */
		return world->slots < bounds->threads &&
		       !world->processes[bounds->processes - 1].threads;
	case MOVE_THREAD:
		return world->slots < bounds->threads;
	case MOVE_SWITCH:
	case MOVE_KERNEL_THREAD:
		/* The CPUs are alike, so a lone thread gains nothing by moving. */
		return bounds->threads > 1;
	case MOVE_KVM_RUN:
		return task->vcpu.id || world->engine->vcpus_made < bounds->vcpus;
	case MOVE_LOAD_CLASSIC:
	case MOVE_LOAD_EBPF:
		return host_free_slot(host) < bounds->programs;
	default:
		return true;
	}
}

/* Offers the move to the search, if it can be made in `from`, which `path` leads to. */
static void try_move(const struct host_space *space, struct searcher *searcher,
		     const struct host *from, const GArray *path, struct transition transition)
{
	const struct move move = transition_named(from->world, transition);

	if (host_objection(from, &move) || !within_bounds(space->bounds, from, &move))
		return;

	struct host *host = play(space, path, NULL);
	const struct judgement judgement = judge_host_move(host, &move);
	struct host_key to;

	host_key_of(host, &to);
	searcher_offer(searcher, transition, &judgement, &to);
	host_free(host);
}

/*
 * Prctl and seccomp requests are not among the moves. They can add barriers, but cannot take away
 * one that a guest or a program needs.
 */
static bool expand(void *data, struct searcher *searcher, const void *key G_GNUC_UNUSED)
{
	static const uint8_t untargeted[] = {
		MOVE_KVM_RUN, MOVE_RETURN, MOVE_LOAD_CLASSIC,  MOVE_LOAD_EBPF,
		MOVE_FORK,    MOVE_THREAD, MOVE_KERNEL_THREAD,
	};
	const struct host_space *space = data;
	g_autoptr(GArray) path = searcher_path(searcher);

	if (path->len >= MAX_DEPTH)
		return false;

	struct host *from = play(space, path, NULL);

	for (uint8_t cpu = 0; cpu < (uint8_t)from->world->cpus; cpu++) {
		for (size_t i = 0; i < G_N_ELEMENTS(untargeted); i++)
			try_move(space, searcher, from, path,
				 (struct transition){ untargeted[i], cpu, 0 });
		for (uint8_t slot = 0; slot < (uint8_t)from->world->slots; slot++)
			try_move(space, searcher, from, path,
				 (struct transition){ MOVE_SWITCH, cpu, slot });
		for (uint8_t slot = 0; slot < (uint8_t)space->bounds->programs; slot++)
			for (uint8_t kind = MOVE_RUN_PROGRAM; move_names_program(kind); kind++)
				try_move(space, searcher, from, path,
					 (struct transition){ kind, cpu, slot });
	}
	host_free(from);
	return true;
}

void search_host(struct search *search, const struct engine_setup *setup)
{
	struct host_space hosts = { &search->bounds, setup };
	struct host *host = host_new(setup, search->bounds.board);
	struct host_key start;

	host_key_of(host, &start);
	host_free(host);
	search_space(search,
		     &(struct space){ .key_size = sizeof(start),
				      .max_states = MIN(search->bounds.max_states, MAX_STATES),
				      .batch = 1,
				      expand,
				      retrace,
				      &hosts },
		     &start);
}
