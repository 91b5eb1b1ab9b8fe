/*
 * Roles and threat models say which tasks must be kept apart. They are the same for every policy.
 *
 * A thread's role follows from what it has asked for, whether or not the kernel granted it. A
 * sandbox is a possible attacker, a protected thread is a possible victim, a flagged thread is
 * both, and a plain thread is neither. A threat model says which roles must not run on the branch
 * predictor training of which others.
 *
 * Training is kept apart between parties. A party is an address space, except that under the threat
 * model `domains` all processes of one domain are one party.
 */
#pragma once

#include "sim/core/step.h"

enum role {
	ROLE_PLAIN = 0,
	ROLE_SANDBOX = 1 << 0, /* a possible attacker */
	ROLE_PROTECT = 1 << 1, /* a possible victim */
	ROLE_FLAGGED = ROLE_SANDBOX | ROLE_PROTECT,
	ROLE_COUNT,
};

enum threat {
	THREAT_PROMISED, /* a sandbox trains no other, and no other trains a protected task */
	THREAT_PAIRS,	 /* no sandbox trains a protected task */
	THREAT_ALL,	 /* none trains another */
	THREAT_DOMAINS,	 /* nor does any domain */
	THREAT_COUNT,
};

/* Whose training a task must not run on, if it comes from another party. */
enum trainers {
	TRAINERS_NONE,
	TRAINERS_SANDBOXES,
	TRAINERS_ALL,
	TRAINERS_COUNT,
};

/* Both end with NULL. */
extern const char *const role_names[];
extern const char *const threat_names[];

const char *threat_meaning(enum threat threat);

static inline enum role role_of(struct intent intent)
{
	static const uint8_t by_mode[2][3] = {
		[true] = { [IBPB_MODE_DEFAULT] = ROLE_FLAGGED,
			   [IBPB_MODE_SANDBOX] = ROLE_SANDBOX,
			   [IBPB_MODE_PROTECT] = ROLE_PROTECT },
	};

	return (enum role)by_mode[intent.disabled][intent.mode];
}

static inline enum trainers forbidden_trainers(enum threat threat, enum role victim)
{
	static const uint8_t by_threat[THREAT_COUNT][2] = {
		[THREAT_PROMISED] = { TRAINERS_SANDBOXES, TRAINERS_ALL },
		[THREAT_PAIRS] = { TRAINERS_NONE, TRAINERS_SANDBOXES },
		[THREAT_ALL] = { TRAINERS_ALL, TRAINERS_ALL },
		[THREAT_DOMAINS] = { TRAINERS_ALL, TRAINERS_ALL },
	};

	return (enum trainers)by_threat[threat][(victim & ROLE_PROTECT) != 0];
}

/* Whether it forbids nothing until some task has a role. */
static inline bool threat_needs_roles(enum threat threat)
{
	return threat < THREAT_ALL;
}

/* An mm's number, or a domain's with this bit. */
typedef uint32_t party;
#define PARTY_IS_DOMAIN (UINT32_C(1) << 31)

static inline party party_of(enum threat threat, const struct task *task)
{
	return threat == THREAT_DOMAINS && task->domain ? PARTY_IS_DOMAIN | task->domain : task->mm;
}

/* Between two parties. */
bool training_is_forbidden(enum threat threat, enum role trainer, enum role victim);

/* The requests that give a thread this role. */
struct preset preset_for_role(enum role role);

enum {
	MAX_PRESET_REQUESTS = 4
};

/* Fills `requests` with the prctl and seccomp steps that a preset stands for, and counts them. */
uint32_t preset_requests(const struct preset *preset, struct step requests[MAX_PRESET_REQUESTS]);

/* Notes what the step asks for, if it is a request. */
void intent_update(struct intent *intent, const struct step *step, bool seccomp_opts_in);
