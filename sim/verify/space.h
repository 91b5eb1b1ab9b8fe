/*
 * What the search loop needs to know about the thing that it searches.
 *
 * A space is a set of states and the moves between them. The loop knows a state only as a key: a
 * string of bytes that is equal for states with the same future. The loop keeps the queue, the way
 * to each state, the limit and the findings. A space chooses the moves, makes them, has them
 * judged, and encodes the results. To search something new, fill in a struct space.
 */
#pragma once

#include "sim/verify/search.h"

/* A search while it runs. */
struct searcher;

struct space {
	size_t key_size; /* a multiple of 8 */
	uint32_t max_states;
	/* How many successors to gather before they are looked up, so that cache misses overlap. */
	uint32_t batch;
	/*
	 * Calls searcher_offer() for each move that can be made in the state `key`. Returns false
	 * if the space has met a limit of its own, which ends the search as incomplete.
	 */
	bool (*expand)(void *data, struct searcher *searcher, const void *key);
	/* Turns a path from the start, an array of struct transition, into moves with names. */
	struct sequence (*retrace)(void *data, const GArray *path);
	void *data;
};

/* Visits every state that the key `start` leads to, and adds the results to `search`. */
void search_space(struct search *search, const struct space *space, const void *start);

/* Reports a move from the state being expanded. `to` is read only if the judgement says `moved`. */
void searcher_offer(struct searcher *searcher, struct transition move,
		    const struct judgement *judgement, const void *to);

/* The shortest path to the state being expanded. The caller frees it. */
GArray *searcher_path(const struct searcher *searcher);

/* The two spaces, between which search_run() chooses. Both read search->bounds. */
void search_tasks(struct search *search, const struct engine_setup *setup);
void search_host(struct search *search, const struct engine_setup *setup);
