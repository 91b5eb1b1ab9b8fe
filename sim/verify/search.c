#include "sim/verify/space.h"

#include <string.h>

/* How a state was first reached. */
struct origin {
	uint32_t parent;
	struct transition move;
};

/* A state that a move has led to, and that has not been looked up yet. */
struct successor {
	struct origin origin;
	uint64_t hash;
	uint8_t key[];
};

struct searcher {
	struct search *search;
	const struct space *space;
	struct intern states; /* numbered in order of arrival, so they are the queue too */
	GArray *origins;      /* one for each state */
	uint32_t expanding;   /* the head of the queue */
	GArray *batch;	      /* room for successors, of which the first `batched` are in use */
	uint32_t batched;
};

GArray *searcher_path(const struct searcher *searcher)
{
	const struct origin *origins = &g_array_index(searcher->origins, struct origin, 0);
	GArray *path = g_array_new(FALSE, FALSE, sizeof(struct transition));

	for (uint32_t state = searcher->expanding; state; state = origins[state].parent)
		g_array_prepend_vals(path, &origins[state].move, 1);
	return path;
}

static struct sequence sequence_ending_in(const struct searcher *searcher, struct transition move)
{
	g_autoptr(GArray) path = searcher_path(searcher);

	g_array_append_val(path, move);
	return searcher->space->retrace(searcher->space->data, path);
}

/* The search is breadth first, so the first sequence that shows a gap is a shortest one. */
static void record_gaps(const struct searcher *searcher, uint32_t gaps, struct sequence *sequences,
			struct transition move)
{
	for (; gaps; gaps &= gaps - 1)
		if (!sequences[__builtin_ctz(gaps)].moves)
			sequences[__builtin_ctz(gaps)] = sequence_ending_in(searcher, move);
}

static void record_change(const struct searcher *searcher, const struct judgement *judgement,
			  enum aspect aspect, struct transition move)
{
	struct search *search = searcher->search;
	struct change change = { .aspect = aspect,
				 .kind = move.kind,
				 .answers = { judgement->answers[ROW_POLICY][aspect],
					      judgement->answers[ROW_BASELINE][aspect] } };

	for (uint32_t i = 0; i < search->change_count; i++)
		if (same_change(&search->changes[i], &change))
			return;
	if (search->change_count == MAX_CHANGES)
		return;
	change.sequence = sequence_ending_in(searcher, move);
	search->changes[search->change_count++] = change;
}

static struct successor *successor_at(const struct searcher *searcher, uint32_t index)
{
	return (void *)(searcher->batch->data +
			index * (sizeof(struct successor) + searcher->states.size));
}

void searcher_offer(struct searcher *searcher, struct transition move,
		    const struct judgement *judgement, const void *to)
{
	const uint32_t lucky = searcher->search->bounds.sets_luck_apart ? judgement->lucky : 0;

	searcher->search->transitions++;
	record_gaps(searcher, judgement->fresh & ~lucky, searcher->search->fresh, move);
	record_gaps(searcher, lucky, searcher->search->lucky, move);
	record_gaps(searcher, judgement->shared, searcher->search->shared, move);
	for (uint32_t aspect = 0; aspect < ASPECT_COUNT; aspect++)
		if (judgement->answers[ROW_POLICY][aspect] !=
		    judgement->answers[ROW_BASELINE][aspect])
			record_change(searcher, judgement, aspect, move);
	if (!judgement->moved || judgement->fresh)
		return;
	if (searcher->batched == searcher->batch->len)
		g_array_set_size(searcher->batch, searcher->batched + 1);

	struct successor *next = successor_at(searcher, searcher->batched++);

	next->origin = (struct origin){ searcher->expanding, move };
	next->hash = intern_hash(&searcher->states, to);
	memcpy(next->key, to, searcher->states.size);
}

static void add_batch(struct searcher *searcher)
{
	for (uint32_t i = 0; i < searcher->batched; i++) {
		const struct successor *next = successor_at(searcher, i);

		if (intern_add(&searcher->states, next->key, next->hash) == searcher->origins->len)
			g_array_append_vals(searcher->origins, &next->origin, 1);
	}
	searcher->batched = 0;
}

void search_space(struct search *search, const struct space *space, const void *start)
{
	g_autoptr(GArray) origins = g_array_new(FALSE, TRUE, sizeof(struct origin));
	g_autoptr(GArray) batch =
		g_array_new(FALSE, FALSE, (guint)(sizeof(struct successor) + space->key_size));
	struct searcher searcher = { search, space, .origins = origins, .batch = batch };
	struct intern *states = &searcher.states;
	bool may_go_on = true;

	intern_init(states, space->key_size);
	intern_add(states, start, intern_hash(states, start));
	g_array_set_size(origins, 1);
	while (may_go_on && searcher.expanding < states->count &&
	       states->count < space->max_states) {
		for (; searcher.expanding < states->count && searcher.batched < space->batch;
		     searcher.expanding++)
			may_go_on &= space->expand(space->data, &searcher,
						   intern_item(states, searcher.expanding));
		add_batch(&searcher);
		gauge_raise(search->bounds.done, (double)searcher.expanding / states->count);
	}
	search->states = states->count;
	search->complete = may_go_on && searcher.expanding == states->count;
	intern_clear(states);
}

void search_run(struct search *search, const struct engine_setup *setup,
		const struct bounds *bounds)
{
	*search = (struct search){ .bounds = *bounds };
	if (board_is_host(search->bounds.board))
		search_host(search, setup);
	else
		search_tasks(search, setup);
}

void search_clear(struct search *search)
{
	for (uint32_t i = 0; i < search->change_count; i++)
		sequence_clear(&search->changes[i].sequence);
	for (uint32_t gap = 0; gap < GAP_COUNT; gap++) {
		sequence_clear(&search->fresh[gap]);
		sequence_clear(&search->lucky[gap]);
		sequence_clear(&search->shared[gap]);
	}
}
