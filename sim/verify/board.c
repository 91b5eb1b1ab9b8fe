#include "sim/verify/board.h"

#define FEATURES .ibpb = true, .stibp = true, .ibrs = true
#define INTEL_CPU FEATURES, .intel = true
#define HOST .smt = true, .vmscape = true

const struct board_kind boards[ALL_BOARDS] = {
	[BOARD_ONE_CPU] = { 1, { INTEL_CPU }, "", NULL },
	[BOARD_SMT] = { 2, { INTEL_CPU, .smt = true }, "", "smt" },
	[BOARD_SMT_IBRS] = { 2, { INTEL_CPU, .smt = true }, "spectre_v2=ibrs", "smt=ibrs" },
	[BOARD_SMT_EIBRS] = { 2, { INTEL_CPU, .smt = true, .eibrs = true }, "", "smt=eibrs" },
	/* Like Skylake and Zen 2, so that the options for Retbleed and SRSO have a say. */
	[BOARD_VMX] = { 2, { INTEL_CPU, HOST, .retbleed = true }, "", "vmx" },
	[BOARD_SVM] = { 2, { FEATURES, HOST, .retbleed = true, .srso = true }, "", "svm" },
	[BOARD_JIT] = { 2, { INTEL_CPU, HOST, .eibrs = true }, "", "jit" },
};
