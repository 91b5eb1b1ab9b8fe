/*
 * The rules to which a review holds each boot: the properties that Linux promises, and what the
 * boot's own sysfs files and PR_GET_SPECULATION_CTRL claim.
 *
 * A rule sees only what the CPU would: the MSRs, the barriers and the system calls' results. A
 * ledger keeps what tasks have asked for, and who has trained each CPU's predictor. The rules on
 * tasks leave out exec, threads of differing roles and a flag that another thread has just set, as
 * Linux has gaps of its own there. The searches of sim/verify compare the two kernels in those.
 */
#pragma once

#include "kernel-ref/review/machine/act.h"
#include "kernel-ref/review/machine/claims.h"
#include "kernel-ref/review/machine/processors.h"

/* Of two rules that equally short sequences break, the earlier is taken to be nearer the cause. */
enum rule {
	RULE_REFUSED,
	RULE_IGNORED,
	RULE_FORCE,
	RULE_REQUEST,
	RULE_SWITCH,
	RULE_SWITCH_ALWAYS,
	RULE_STIBP,
	RULE_SSBD,
	RULE_KERNEL_IBRS,
	RULE_BHI_CONTROL,
	RULE_ENTRY_BARRIER,
	RULE_ENTRY_UNTRAINING,
	RULE_ENTRY_HISTORY,
	RULE_RETPOLINE,
	RULE_FIRMWARE,
	RULE_BUFFER_CLEARING,
	RULE_SWITCH_RSB,
	RULE_BARRIER_RSB,
	RULE_PARTIAL_BARRIER,
	RULE_VCPU,
	RULE_GUEST_TO_USER,
	RULE_NESTED,
	RULE_GUEST_BARRIER,
	RULE_GUEST_SPEC_CTRL,
	RULE_EXIT_BARRIER,
	RULE_EXIT_IBRS,
	RULE_EXIT_RSB,
	RULE_EXIT_PBRSB,
	RULE_EXIT_UNTRAINING,
	RULE_EXIT_HISTORY,
	RULE_JIT,
	RULE_STATUS, /* this one alone compares the two kernels */
	RULES,
};

typedef uint64_t ruleset;

static inline ruleset rule_bit(enum rule rule)
{
	return (ruleset)1 << rule;
}

struct rule_kind {
	const char *id;
	const char *property;
	const char *breach; /* a sentence without its full stop */
};

extern const struct rule_kind rule_kinds[RULES];

/* What a boot is held to. */
struct promise {
	const struct processor *processor;
	uint32_t claims;
	bool siblings;
};

enum {
	JIT_RANGES = 6
};

/* Like a stage, it has no padding. */
struct ledger {
	struct jit_range {
		uint32_t start;
		uint32_t size;
		uint32_t cpus; /* a bit for each that has its training still */
	} programs[REF_PROGRAMS], freed[JIT_RANGES];
	struct wishes {
		uint8_t asked[2]; /* by STORE_BYPASS and INDIRECT_BRANCH: the request that stands */
		uint8_t forced[2];  /* and was granted */
		uint8_t status[2];  /* of PR_GET_SPECULATION_CTRL */
		uint8_t filtered;   /* without SPEC_ALLOW */
		uint8_t is_sandbox; /* by PR_SPEC_IBPB_MODE, and so wants no barrier on entry */
		uint8_t is_late; /* its protection takes effect only when it is next switched in */
	} tasks[REF_TASKS];
	uint16_t trained_by_mms[REF_CPUS];
	uint16_t trained_by_vcpus[REF_CPUS]; /* bit REF_VCPUS stands for the destroyed ones */
};

/* One action and what one kernel made of it. */
struct deed {
	const struct stage *before;
	const struct stage *after;
	const struct ref_action *action;
	const struct ref_effect *effect;
};

/* Brings the ledger up to date, and returns the rules that are broken now. */
ruleset rules_apply(struct ledger *ledger, const struct promise *promise, const struct deed *deed);

/* Whether PR_GET_SPECULATION_CTRL reports less for some task after the patch than before it. */
bool status_is_weaker(const struct ref_effect *before, const struct ref_effect *after);

/* How often something was counted between two marks. REF_MARKS stands for the action's start. */
uint32_t count_between(const struct ref_effect *effect, enum ref_mark from, enum ref_mark to,
		       enum ref_count count);

/*
 * What the patched kernel leaves out of an action, though no rule speaks of it, as words that can
 * follow "it"; or NULL.
 */
const char *unjudged_loss(const struct ref_action *action, const struct ref_effect *before,
			  const struct ref_effect *after);
