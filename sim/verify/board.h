/* The machines that a world can run on. */
#pragma once

#include "sim/machine/microarchitecture.h"

enum board {
	BOARD_ONE_CPU,
	BOARD_SMT,
	BOARD_SMT_IBRS,
	BOARD_SMT_EIBRS,
	BOARD_COUNT, /* of those above, which need only a kernel's switch and prctl code */
	BOARD_VMX = BOARD_COUNT,
	BOARD_SVM,
	BOARD_JIT,
	ALL_BOARDS,
};

struct board_kind {
	uint32_t cpus;	 /* SMT siblings, except on a host */
	const char *cpu; /* for hardware_of() */
	const char *cmdline;
	const char *word; /* that chooses it in a sequence */
};

extern const struct board_kind boards[ALL_BOARDS];

/* A host runs guests and JIT programs, and its tasks enter and leave the kernel. */
static inline bool board_is_host(enum board board)
{
	return board >= BOARD_COUNT;
}
