#include "sim/core/step.h"

#include <stddef.h>

const char *const cause_names[CAUSE_COUNT] = {
	[CAUSE_SWITCH] = "switch",
	[CAUSE_PRCTL] = "prctl",
	[CAUSE_BPF] = "bpf",
	[CAUSE_VCPU] = "vcpu",
	[CAUSE_USER_RETURN] = "user_return",
	[CAUSE_ENTRY] = "entry",
};

/* A test fails if a kind of step has no line here. */
const struct step_info step_kinds[STEP_KINDS] = {
	[STEP_SWITCH] = { "a switch", "switch to", NULL, CAUSE_SWITCH },
	[STEP_MM_DROP] = { "an mm drop", "drop", NULL, CAUSE_SWITCH },
	[STEP_CODE_PATCH] = { "a code patch", "code patch", NULL, CAUSE_SWITCH },
	[STEP_FORK] = { "a fork", "new task", NULL, CAUSE_SWITCH },
	[STEP_EXEC] = { "an exec", "exec", NULL, CAUSE_SWITCH },
	[STEP_NEW_IMAGE] = { "the end of an exec", NULL, NULL, CAUSE_SWITCH },
	[STEP_EXIT] = { "an exit", "exit", NULL, CAUSE_SWITCH },
	[STEP_ADOPT_MM] = { "a change of address space", NULL, NULL, CAUSE_SWITCH },
	[STEP_REAP] = { "a task's removal", NULL, NULL, CAUSE_SWITCH },
	[STEP_PRCTL_SET] = { "a prctl", "prctl", NULL, CAUSE_PRCTL },
	[STEP_PRCTL_GET] = { "a prctl query", NULL, NULL, CAUSE_SWITCH },
	[STEP_SECCOMP] = { "a seccomp install", "seccomp", NULL, CAUSE_PRCTL },
	[STEP_SECCOMP_SYNC] = { "a TSYNC", "TSYNC reaches", "  reaches", CAUSE_PRCTL },
	[STEP_PRESET] = { "a label", "label", NULL, CAUSE_SWITCH },
	[STEP_JOIN] = { "a change of domain", "joins a domain", "  joins too", CAUSE_SWITCH },
	[STEP_CPU_ONLINE] = { "CPU online", NULL, NULL, CAUSE_SWITCH },
	[STEP_RESUME] = { "a gap in the trace", "found running", NULL, CAUSE_SWITCH },
	[STEP_ASSUME_MM] = { "an assumed last task", "assumed last", NULL, CAUSE_SWITCH },
	[STEP_TICK] = { "a tick", NULL, NULL, CAUSE_SWITCH },
	[STEP_CPU_OFFLINE] = { "CPU offline", "CPU offline", NULL, CAUSE_SWITCH },
	[STEP_IDLE_ENTER] = { "idle entry", "idle entry", NULL, CAUSE_SWITCH },
	[STEP_IDLE_EXIT] = { "idle exit", "idle exit", NULL, CAUSE_SWITCH },
	/* In a sequence this comes before its move's line, so it is not indented under the last. */
	[STEP_KERNEL_ENTRY] = { "kernel entry", "kernel entry", "kernel entry", CAUSE_ENTRY },
	[STEP_USER_RETURN] = { "a return to user mode", "to user mode", "  to user mode",
			       CAUSE_USER_RETURN },
	[STEP_KVM_RUN] = { "KVM_RUN", "KVM_RUN", NULL, CAUSE_SWITCH },
	[STEP_VCPU_LOAD] = { "vCPU load", "vCPU load", "  vCPU load", CAUSE_VCPU },
	[STEP_VM_ENTRY] = { "VM entry", "guest runs", "  guest runs", CAUSE_SWITCH },
	[STEP_VM_EXIT] = { "VM exit", "VM exit", "  VM exit", CAUSE_ENTRY },
	[STEP_NESTED_EXIT] = { "a nested guest's exit", "nested exit", "  nested exit",
			       CAUSE_VCPU },
	[STEP_JIT_ALLOC] = { "a BPF JIT allocation", "JIT allocation", NULL, CAUSE_SWITCH },
	[STEP_JIT_FREE] = { "a BPF JIT free", "JIT free", NULL, CAUSE_SWITCH },
	[STEP_JIT_FLUSH] = { "a BPF JIT flush", "JIT flush", "  flush", CAUSE_BPF },
};
