#include "sim/core/roles.h"

#include <stddef.h>

const char *const role_names[] = {
	[ROLE_PLAIN] = "plain",	    [ROLE_SANDBOX] = "sandbox", [ROLE_PROTECT] = "protect",
	[ROLE_FLAGGED] = "flagged", [ROLE_COUNT] = NULL,
};

const char *const threat_names[] = {
	[THREAT_PROMISED] = "promised", [THREAT_PAIRS] = "pairs", [THREAT_ALL] = "all",
	[THREAT_DOMAINS] = "domains",	[THREAT_COUNT] = NULL,
};

const char *threat_meaning(enum threat threat)
{
	static const char *const meanings[] = {
		[THREAT_PROMISED] =
			"a sandbox trains no other, and no other trains a protected task",
		[THREAT_PAIRS] = "no sandbox trains a protected task",
		[THREAT_ALL] = "no address space trains another",
		[THREAT_DOMAINS] =
			"no domain trains another, and a process in none is one of its own",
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

static struct step prctl_step(enum ibpb_which which, uint8_t value)
{
	return (struct step){ .kind = STEP_PRCTL_SET, .which = which, .value = value };
}

/* The mode comes first, because it cannot be changed once speculation is disabled. */
uint32_t preset_requests(const struct preset *preset, struct step requests[MAX_PRESET_REQUESTS])
{
	uint32_t count = 0;

	if (preset->mode != IBPB_MODE_DEFAULT)
		requests[count++] = prctl_step(IBPB_PR_IBPB_MODE, preset->mode);
	if (preset->indirect_branch)
		requests[count++] = prctl_step(IBPB_PR_INDIRECT_BRANCH, preset->indirect_branch);
	if (preset->store_bypass)
		requests[count++] = prctl_step(IBPB_PR_STORE_BYPASS, preset->store_bypass);
	if (preset->seccomp)
		requests[count++] =
			(struct step){ .kind = STEP_SECCOMP,
				       .value = preset->spec_allow ? SECCOMP_SPEC_ALLOW : 0 };
	return count;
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

static void note_request(struct intent *intent, const struct step *step, bool seccomp_opts_in)
{
	if (step->kind == STEP_SECCOMP || step->kind == STEP_SECCOMP_SYNC) {
		intent->seccomp = true;
		if (seccomp_opts_in && !(step->value & SECCOMP_SPEC_ALLOW))
			ask_indirect_branch(intent, IBPB_PR_FORCE_DISABLE);
	}
	if (step->kind != STEP_PRCTL_SET || step->stray_arguments)
		return;
	if (step->which == IBPB_PR_INDIRECT_BRANCH)
		ask_indirect_branch(intent, step->value);
	if (step->which == IBPB_PR_IBPB_MODE && !intent->disabled &&
	    step->value <= IBPB_MODE_PROTECT)
		intent->mode = (uint8_t)step->value;
}

void intent_update(struct intent *intent, const struct step *step, bool seccomp_opts_in)
{
	if (step->kind != STEP_PRESET) {
		note_request(intent, step, seccomp_opts_in);
		return;
	}

	struct step requests[MAX_PRESET_REQUESTS];
	const uint32_t count = preset_requests(&step->preset, requests);

	*intent = (struct intent){ 0 };
	for (uint32_t i = 0; i < count; i++)
		note_request(intent, &requests[i], seccomp_opts_in);
}
