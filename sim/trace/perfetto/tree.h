/*
 * The tasks that a Perfetto trace lists. Its first process tree has all that exist, if the config
 * asks for that. Later ones add each task as it first shows up in an event. See process_tree.proto.
 */
#pragma once

#include "sim/trace/perfetto/wire.h"
#include "sim/trace/traits.h"

struct tree;

struct tree *tree_new(struct trait_pool *traits);
void tree_free(struct tree *tree);

/* Returns false if it is damaged. */
bool tree_add(struct tree *tree, struct wire content);

/* Takes the next process out of a packet's content. Returns false if there is none. */
bool tree_next_process(const struct tree *tree, struct wire *content, struct listed_task *task);

/* The trace shows this task's birth, which says all about it. */
void tree_note_birth(struct tree *tree, int32_t tid);

/* Appends each struct listed_task that is not known to be younger than the trace. */
void tree_list(const struct tree *tree, GArray *tasks);

/* NULL if it is not listed. */
const struct listed_task *tree_find(const struct tree *tree, int32_t tid);
