/*
 * The codec packs a world of two rows into a key of a few dozen bytes, and unpacks it again. The
 * search of tasks keeps millions of these keys.
 *
 * Worlds that differ only in how their tasks and address spaces are numbered behave alike. So the
 * tasks are put in a standard order, and the address spaces are renumbered as they occur. A task's
 * place in that order is its position, and its place in the world's array is its slot. Where the
 * order has ties, two such worlds may still get two keys. That costs time, but never hides a state.
 */
#pragma once

#include "sim/verify/intern.h"
#include "sim/verify/world.h"

enum {
	ROW_POLICY,
	ROW_BASELINE,
	SEARCH_ROWS,
};

enum {
	SEARCH_MAX_TASKS = 8,
	MAX_KEY_SIZE = 64
};

struct key {
	uint8_t bytes[MAX_KEY_SIZE];
};

struct codec {
	struct world *world;
	uint32_t max_tasks;
	bool keeps_seccomp; /* a filter that changes nothing need not split states */
	size_t key_size;
	bool overflowed; /* the policy's records take more values than a key can tell apart */
	struct intern thread_records;
	struct intern cpu_records;
	uint16_t last_thread_records[SEARCH_MAX_TASKS]; /* of the last key unpacked */
	uint16_t last_cpu_records[WORLD_MAX_CPUS];
	uint8_t order[SEARCH_MAX_TASKS]; /* of the last key packed: the slot at each position */
};

/* All that a request other than TSYNC can change: the calling thread and its CPU. */
struct caller {
	struct saved_thread thread;
	struct saved_cpu cpu;
	struct saved_mms mms;
	struct renaming renaming;
};

void codec_init(struct codec *codec, struct world *world, uint32_t max_tasks);
void codec_clear(struct codec *codec);
void codec_pack(struct codec *codec, struct key *key);

/* Puts the task at each position into the slot of that number. Names are not restored. */
void codec_unpack(struct codec *codec, const void *key);

void codec_save_caller(const struct codec *codec, uint32_t cpu, struct caller *caller);

/* Whether a request has made any difference that a key would show. If not, it is taken back. */
bool codec_caller_changed(struct codec *codec, uint32_t cpu, struct caller *before);
