#include "sim/verify/host_search.h"

/*
 * Far beyond what the bounds allow. Only a policy whose own state keeps growing, such as a
 * counter, gets here, and replaying its ever longer paths would take hours.
 */
enum {
	MAX_DEPTH = 40,
	MAX_STATES = 100000,
};

/* How a state was first reached. */
struct node {
	uint32_t parent;
	uint32_t depth;
	struct move move;
};

struct path {
	struct move moves[MAX_DEPTH];
	uint32_t length;
};

struct searcher {
	struct search *search;
	const struct engine_setup *setup;
	struct intern states;
	GArray *nodes;
	GArray *moves; /* from the state in hand */
};

static const struct node *node_at(const struct searcher *searcher, uint32_t state)
{
	return &g_array_index(searcher->nodes, struct node, state);
}

static struct path path_to(const struct searcher *searcher, uint32_t state)
{
	struct path path = { .length = node_at(searcher, state)->depth };

	for (const struct node *node = node_at(searcher, state); node->depth;
	     node = node_at(searcher, node->parent))
		path.moves[node->depth - 1] = node->move;
	return path;
}

static struct host *play(const struct searcher *searcher, const struct path *path)
{
	struct host *host = host_new(searcher->setup, searcher->search->bounds.board);

	for (uint32_t i = 0; i < path->length; i++)
		host_move(host, &path->moves[i]);
	return host;
}

static bool within_bounds(const struct bounds *bounds, const struct host *host,
			  const struct move *move)
{
	const struct world *world = host->world;
	const struct task *task = world->engine->cpus[move->cpu].current;

	switch (move->kind) {
	case MOVE_FORK:
		/* None ever ends, so the last that is allowed tells. */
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

static void offer(struct searcher *searcher, const struct host *host, struct move move)
{
	if (!host_objection(host, &move) && within_bounds(&searcher->search->bounds, host, &move))
		g_array_append_val(searcher->moves, move);
}

/* Requests are left out: they bring barriers of their own, and take none of these away. */
static void list_moves(struct searcher *searcher, const struct host *host)
{
	static const enum move_kind untargeted[] = {
		MOVE_KVM_RUN, MOVE_RETURN, MOVE_LOAD_CLASSIC,  MOVE_LOAD_EBPF,
		MOVE_FORK,    MOVE_THREAD, MOVE_KERNEL_THREAD,
	};
	const struct world *world = host->world;

	g_array_set_size(searcher->moves, 0);
	for (uint32_t cpu = 0; cpu < world->cpus; cpu++) {
		struct move move = { .cpu = cpu };

		for (size_t i = 0; i < G_N_ELEMENTS(untargeted); i++) {
			move.kind = untargeted[i];
			offer(searcher, host, move);
		}
		move.kind = MOVE_SWITCH;
		for (uint32_t slot = 0; slot < world->slots; slot++) {
			move.target = world->names[slot];
			offer(searcher, host, move);
		}
		for (uint32_t slot = 0; slot < searcher->search->bounds.programs; slot++) {
			move.target = (struct task_name){ PROGRAM_LETTER, (uint8_t)slot };
			for (move.kind = MOVE_RUN_PROGRAM; move.kind <= MOVE_FREE_PROGRAM;
			     move.kind++)
				offer(searcher, host, move);
		}
	}
}

/* Records the violations of the path's last move. Returns whether one of them is new. */
static bool judge(struct search *search, const struct host *host, const struct path *path)
{
	static const enum gap gaps[VICTIM_COUNT] = {
		[VICTIM_USER] = GAP_GUEST_TO_USER,
		[VICTIM_GUEST] = GAP_GUEST_TO_GUEST,
		[VICTIM_PROGRAM] = GAP_JIT_REUSE,
	};
	bool fresh = false;

	for (uint32_t victim = 0; victim < VICTIM_COUNT; victim++) {
		const rowset rows = host->move_exposure[victim];
		const bool shared = rows >> ROW_BASELINE & 1;
		struct sequence *sequence =
			&(shared ? search->shared : search->fresh)[gaps[victim]];

		if (!(rows >> ROW_POLICY & 1))
			continue;
		fresh |= !shared;
		if (sequence->moves)
			continue;
		*sequence = sequence_new(host->board);
		g_array_append_vals(sequence->moves, path->moves, path->length);
	}
	return fresh;
}

static void add_state(struct searcher *searcher, const struct host *host, struct node node)
{
	struct intern *states = &searcher->states;
	struct host_key key;

	host_key_of(host, &key);
	if (intern_add(states, &key, intern_hash(states, &key)) == searcher->nodes->len)
		g_array_append_val(searcher->nodes, node);
}

static void expand(struct searcher *searcher, uint32_t state)
{
	struct path path = path_to(searcher, state);
	struct host *host = play(searcher, &path);
	struct move *last = &path.moves[path.length++];

	list_moves(searcher, host);
	host_free(host);
	for (guint i = 0; i < searcher->moves->len; i++) {
		*last = g_array_index(searcher->moves, struct move, i);
		host = play(searcher, &path);
		if (!judge(searcher->search, host, &path))
			add_state(searcher, host, (struct node){ state, path.length, *last });
		host_free(host);
	}
	searcher->search->transitions += searcher->moves->len;
}

void host_search_run(struct search *search, const struct engine_setup *setup,
		     const struct bounds *bounds)
{
	struct searcher searcher = {
		.search = search,
		.setup = setup,
		.nodes = g_array_new(FALSE, FALSE, sizeof(struct node)),
		.moves = g_array_new(FALSE, FALSE, sizeof(struct move)),
	};
	struct host *start = host_new(setup, bounds->board);
	uint32_t next = 0;

	*search = (struct search){ .bounds = *bounds };
	intern_init(&searcher.states, sizeof(struct host_key));
	add_state(&searcher, start, (struct node){ 0 });
	host_free(start);
	while (next < searcher.states.count && node_at(&searcher, next)->depth < MAX_DEPTH &&
	       searcher.states.count < MIN(bounds->max_states, MAX_STATES))
		expand(&searcher, next++);
	search->states = searcher.states.count;
	search->complete = next == searcher.states.count;

	g_array_unref(searcher.moves);
	g_array_unref(searcher.nodes);
	intern_clear(&searcher.states);
}
