#include "sim/verify/board.h"

/*
 * SSBD is left out, as no move asks for it. On the hosts, Retbleed's and SRSO's options have a say.
 */
const struct board_kind boards[ALL_BOARDS] = {
	[BOARD_ONE_CPU] = { 1, "generic -ssbd -smt", "", NULL },
	[BOARD_SMT] = { 2, "generic -ssbd", "", "smt" },
	[BOARD_SMT_IBRS] = { 2, "generic -ssbd", "spectre_v2=ibrs", "smt=ibrs" },
	[BOARD_SMT_EIBRS] = { 2, "generic -ssbd +eibrs", "", "smt=eibrs" },
	[BOARD_VMX] = { 2, "broadwell -ssbd +retbleed", "", "vmx" },
	[BOARD_SVM] = { 2, "zen2 -ssbd -ibpb_no_ret", "", "svm" },
	[BOARD_JIT] = { 2, "broadwell -ssbd +eibrs", "", "jit" },
};
