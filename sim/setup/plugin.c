#include "sim/setup/plugin.h"

#include <gmodule.h>
#include <string.h>

#include "sim/base/ledger.h"

bool plugin_is_path(const char *name)
{
	return strchr(name, '/') || g_str_has_suffix(name, ".so");
}

enum {
	TRIAL_INPUTS = 1 << 4, /* see try_hooks() */
	TRIAL_HOOKS = IBPB_EVENT_REQUEST + 1,
	TRIALS = TRIAL_INPUTS * TRIAL_HOOKS,
};

/* All that one event leaves behind. */
struct answer {
	struct ibpb_cpu cpu;
	struct ibpb_thread thread;
	struct ibpb_global global;
	int32_t result;
	uint32_t barrier;
};

/* Two addresses, to which a policy must be indifferent. */
struct addresses {
	ibpb_mm token;
	ibpb_mm other;
};

static ibpb_mm anonymous(ibpb_mm mm, struct addresses addresses)
{
	if (mm == addresses.token || mm == addresses.other)
		return mm == addresses.token ? 1 : 2;
	return mm;
}

/* The bits of `trial` choose the flags, the incoming mm, the request and the event. */
static struct answer try_hooks(const struct ibpb_policy *policy, uint32_t trial,
			       struct addresses addresses)
{
	static const struct ibpb_config config = { .ibpb = IBPB_SCOPE_PRCTL,
						   .prctl_barrier = true };
	const enum ibpb_event event = trial / TRIAL_INPUTS;
	const uint32_t flag = trial & 1 ? IBPB_SPEC_IB : 0;
	struct answer answer = {
		.cpu = { .last_mm = addresses.token, .last_bits = trial & 2 ? IBPB_SPEC_IB : 0 },
		.thread = { flag, flag },
	};
	struct ibpb_call call = { .config = &config,
				  .global = &answer.global,
				  .cpu = &answer.cpu,
				  .thread = &answer.thread,
				  .mm = trial & 4 ? addresses.token : addresses.other,
				  .current = true };

	if (event == IBPB_EVENT_SWITCH && policy->switch_mm)
		policy->switch_mm(&call);
	if (event == IBPB_EVENT_REQUEST && policy->prctl)
		answer.result = policy->prctl(&call, IBPB_PR_INDIRECT_BRANCH,
					      trial & 8 ? IBPB_PR_ENABLE : IBPB_PR_DISABLE);
	if (policy->enter)
		policy->enter(&call);
	if (policy->after)
		policy->after(&call, event);
	answer.barrier = call.barrier;
	answer.cpu.last_mm = anonymous(answer.cpu.last_mm, addresses);
	answer.cpu.own_mm = anonymous(answer.cpu.own_mm, addresses);
	return answer;
}

/* Hidden state shows as an answer that depends on the call before, so every pair is tried. */
static bool answers_differ(const struct ibpb_policy *policy, struct addresses one,
			   struct addresses other)
{
	for (uint32_t trial = 0; trial < TRIALS; trial++) {
		const struct answer first = try_hooks(policy, trial, one);

		for (uint32_t before = 0; before < TRIALS; before++) {
			try_hooks(policy, before, other);

			const struct answer again = try_hooks(policy, trial, other);

			if (memcmp(&first, &again, sizeof(first)) != 0)
				return true;
		}
	}
	return false;
}

/*
 * The two likeliest breaches of the header's rules would make verify wrong without a sign.
 * Trials catch their common forms, and cannot prove their absence.
 */
static bool check(const struct ibpb_policy *policy, const char *path, GError **error)
{
	const struct addresses rising = { 10, 11 };
	const struct addresses falling = { 1001, 20 };

	if (!policy->name || !*policy->name)
		return fail(error, "plug-in %s has no .name", path);
	if (answers_differ(policy, rising, rising))
		return fail(error,
			    "plug-in %s answers the same call in two ways; keep its state in the "
			    "records of struct ibpb_call, not in static variables",
			    path);
	if (answers_differ(policy, rising, falling))
		return fail(error,
			    "plug-in %s depends on an mm's value; store one unchanged, and only in "
			    "last_mm or own_mm",
			    path);
	return true;
}

#define END_OF(field) \
	(offsetof(struct ibpb_policy, field) + sizeof(((struct ibpb_policy){ 0 }).field))

/* How much of struct ibpb_policy each version of the header has. */
static const size_t abi_sizes[] = { [1] = END_OF(after), [2] = END_OF(enter) };

G_STATIC_ASSERT(G_N_ELEMENTS(abi_sizes) == IBPB_POLICY_ABI + 1);
/* A new hook needs a new version, with its line above. */
G_STATIC_ASSERT(END_OF(enter) == sizeof(struct ibpb_policy));

/* A copy of today's size, in which the hooks that the plug-in's header lacked are NULL. */
static const struct ibpb_policy *adopt(const struct ibpb_policy *symbol, const char *path,
				       GError **error)
{
	static GSList *adopted; /* they last as long as the code that they point to */

	if (symbol->abi < 1 || symbol->abi > IBPB_POLICY_ABI) {
		fail(error,
		     "plug-in %s is built for version %u of ibpbsim/policy.h, and this "
		     "ibpbsim takes versions up to %d; set .abi = IBPB_POLICY_ABI and rebuild it",
		     path, symbol->abi, IBPB_POLICY_ABI);
		return NULL;
	}

	struct ibpb_policy *policy =
		memcpy(g_new0(struct ibpb_policy, 1), symbol, abi_sizes[symbol->abi]);

	adopted = g_slist_prepend(adopted, policy);
	return check(policy, path, error) ? policy : NULL;
}

/* A path that is opened again gives the code that was loaded first. */
static void note_content(const char *path)
{
	g_autofree char *bytes = NULL;
	gsize size = 0;

	if (!ledger_hash(path) && g_file_get_contents(path, &bytes, &size, NULL))
		ledger_add_content(path, bytes, size);
}

const struct ibpb_policy *plugin_load(const char *path, GError **error)
{
	/* A bare name would be sought among the system's libraries. */
	g_autofree char *full_path = g_canonicalize_filename(path, NULL);
	gpointer policy = NULL;

	if (!g_file_test(full_path, G_FILE_TEST_IS_REGULAR)) {
		fail(error, "cannot load plug-in %s: no such file", path);
		return NULL;
	}
	if (g_str_has_suffix(path, ".c")) {
		fail(error,
		     "the plug-in %s is source code; compile it first with: cc -shared -fPIC %s -o "
		     "mine.so (in a checkout, add -I sim/include)",
		     path, path);
		return NULL;
	}

	note_content(path);

	GModule *module = g_module_open(full_path, G_MODULE_BIND_LOCAL);

	if (!module) {
		fail(error, "cannot load plug-in %s: %s", path, g_module_error());
		return NULL;
	}
	g_module_make_resident(module);
	if (!g_module_symbol(module, "ibpb_plugin", &policy) || !policy) {
		fail(error, "plug-in %s does not define 'const struct ibpb_policy ibpb_plugin'",
		     path);
		return NULL;
	}
	return adopt(policy, path, error);
}
