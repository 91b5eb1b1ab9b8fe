#include "sim/core/roles.h"

#include <stddef.h>

const char *const role_names[] = {
	[ROLE_PLAIN] = "plain",	    [ROLE_SANDBOX] = "sandbox", [ROLE_PROTECT] = "protect",
	[ROLE_FLAGGED] = "flagged", [ROLE_COUNT] = NULL,
};

const char *const threat_names[] = {
	[THREAT_PROMISED] = "promised",
	[THREAT_PAIRS] = "pairs",
	[THREAT_ALL] = "all",
	[THREAT_COUNT] = NULL,
};

const char *threat_meaning(enum threat threat)
{
	static const char *const meanings[] = {
		[THREAT_PROMISED] =
			"a sandbox trains no other, and no other trains a protected task",
		[THREAT_PAIRS] = "no sandbox trains a protected task",
		[THREAT_ALL] = "no address space trains another",
	};

	return meanings[threat];
}

bool training_is_forbidden(enum threat threat, enum role trainer, enum role victim)
{
	const enum trainers forbidden = forbidden_trainers(threat, victim);

	return forbidden == TRAINERS_ALL ||
	       (forbidden == TRAINERS_SANDBOXES && (trainer & ROLE_SANDBOX));
}

struct preset preset_for_role(enum role role)
{
	struct preset preset = { .indirect_branch = role == ROLE_PLAIN ? 0 : IBPB_PR_DISABLE };

	if (role == ROLE_SANDBOX)
		preset.mode = IBPB_MODE_SANDBOX;
	if (role == ROLE_PROTECT)
		preset.mode = IBPB_MODE_PROTECT;
	return preset;
}

static void ask_indirect_branch(struct intent *intent, uint64_t value)
{
	if (value == IBPB_PR_FORCE_DISABLE)
		intent->forced = true;
	if (value == IBPB_PR_DISABLE || value == IBPB_PR_FORCE_DISABLE)
		intent->disabled = true;
	if (value == IBPB_PR_ENABLE && !intent->forced)
		intent->disabled = false;
}

static void install_seccomp(struct intent *intent, bool opts_in)
{
	intent->seccomp = true;
	if (opts_in)
		ask_indirect_branch(intent, IBPB_PR_FORCE_DISABLE);
}

void intent_update(struct intent *intent, const struct step *step, bool seccomp_opts_in)
{
	switch (step->kind) {
	case STEP_PRCTL_SET:
		if (step->stray_arguments)
			break;
		if (step->which == IBPB_PR_INDIRECT_BRANCH)
			ask_indirect_branch(intent, step->value);
		if (step->which == IBPB_PR_IBPB_MODE && !intent->disabled &&
		    step->value <= IBPB_MODE_PROTECT)
			intent->mode = (uint8_t)step->value;
		break;
	case STEP_SECCOMP:
	case STEP_SECCOMP_SYNC:
		install_seccomp(intent, seccomp_opts_in && !(step->value & SECCOMP_SPEC_ALLOW));
		break;
	case STEP_PRESET:
		*intent = (struct intent){ .mode = step->preset.mode };
		ask_indirect_branch(intent, step->preset.indirect_branch);
		if (step->preset.seccomp)
			install_seccomp(intent, seccomp_opts_in && !step->preset.spec_allow);
		break;
	default:
		break;
	}
}
