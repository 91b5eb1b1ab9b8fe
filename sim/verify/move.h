/*
 * A move is one thing that can happen in a small world (see world.h), such as a fork or a switch.
 * It becomes one or more of the engine's steps. A sequence is a list of moves, together with the
 * board (the machine) that they run on.
 *
 * This module also holds the notation, such as "fork, DISABLE, >B", in which verify prints
 * sequences and explain reads them.
 */
#pragma once

#include "sim/base/error.h"
#include "sim/core/roles.h"
#include "sim/verify/board.h"

/* In the order in which a search tries them, which decides between equally short sequences. */
enum move_kind {
	MOVE_FORK,
	MOVE_THREAD,
	MOVE_CLONE_VM, /* a process that shares the mm, as after vfork */
	MOVE_DISABLE,
	MOVE_SWITCH,
	MOVE_KERNEL_THREAD,
	MOVE_DROP,
	MOVE_EXEC,
	MOVE_MODE_SANDBOX,
	MOVE_MODE_PROTECT,
	MOVE_MODE_DEFAULT,
	MOVE_ENABLE,
	MOVE_FORCE_DISABLE,
	MOVE_SECCOMP,
	MOVE_TSYNC,
	MOVE_SPEC_ALLOW,
	MOVE_EXIT,
	MOVE_FORK_REUSE, /* the new mm has the address of a freed one */
	MOVE_EXEC_REUSE,
	MOVE_DOMAIN_1, /* the running process joins that domain */
	MOVE_DOMAIN_2,
	SEARCHED_MOVES,
	MOVE_IDLE = SEARCHED_MOVES, /* to a policy, the same as a kernel thread */
	MOVE_DECLARE,		    /* a process that has had its role all along */
	/* The rest need a host board. */
	MOVE_KVM_RUN, /* into the guest, and back as far as the kernel */
	MOVE_RETURN,  /* from there to user mode */
	MOVE_LOAD_CLASSIC,
	MOVE_LOAD_EBPF,
	MOVE_RUN_PROGRAM,
	MOVE_FREE_PROGRAM,
	MOVE_KINDS,
};

struct move_info {
	const char *word;
	enum step_kind step; /* A move may take several steps. This one stands for it in explain. */
	uint32_t which;	     /* this and `value` are the step's arguments, if it is a request */
	uint32_t value;
};

extern const struct move_info move_kinds[MOVE_KINDS];

static inline bool move_spawns(enum move_kind kind)
{
	return kind <= MOVE_CLONE_VM || kind == MOVE_FORK_REUSE;
}

static inline bool move_names_program(enum move_kind kind)
{
	return kind == MOVE_RUN_PROGRAM || kind == MOVE_FREE_PROGRAM;
}

/* B1 is the second task that began in process B's address space. */
struct task_name {
	char letter;
	uint8_t number;
};

/* P1 is the program in the JIT's second slot. */
#define PROGRAM_LETTER 'P'

struct move {
	enum move_kind kind;
	uint32_t cpu;
	struct task_name target; /* of a switch or a declaration, or a program */
	bool names_caller;	 /* `target` is the task that must be running */
	enum role role;		 /* of a declaration */
};

struct sequence {
	enum board board;
	GArray *moves;
};

struct sequence sequence_new(enum board board);
void sequence_clear(struct sequence *sequence);

/* Moves are separated by commas. On success the caller clears the sequence. */
bool sequence_parse(const char *text, struct sequence *sequence, GError **error);

/* One string for each move, after one for the board unless that is BOARD_ONE_CPU. */
GStrv sequence_words(const struct sequence *sequence);
char *sequence_text(const struct sequence *sequence);
char *move_text(const struct move *move);

/* Fails with the move's text and the objection to it. */
bool move_refuse(const struct move *move, const char *objection, GError **error);
