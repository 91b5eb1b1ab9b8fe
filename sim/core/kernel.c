#include "sim/core/kernel.h"

#include "sim/base/text.h"

const char *const side_cost_names[SIDE_COSTS] = {
	[SIDE_RETPOLINES] = "retpolines",
	[SIDE_RETURN_THUNKS] = "return thunks",
	[SIDE_HISTORY_CLEARING] = "history clearing",
	[SIDE_PAGE_TABLE_ISOLATION] = "page-table isolation",
	[SIDE_BUFFER_CLEARING] = "buffer clearing",
};

char *side_costs_text(uint32_t set)
{
	const char *chosen[SIDE_COSTS + 1] = { NULL };
	uint32_t count = 0;

	for (uint32_t cost = 0; cost < SIDE_COSTS; cost++)
		if (set >> cost & 1)
			chosen[count++] = side_cost_names[cost];
	return text_list(chosen);
}

static void append_if(GString *text, bool condition, const char *part)
{
	if (condition)
		g_string_append_printf(text, "; %s", part);
}

static void append_idle(GString *text, const struct idle_rules *idle)
{
	g_string_append(text, "; idle in");
	for (uint32_t i = 0; i < idle->count; i++)
		g_string_append_printf(text, "%s %s%s", i ? "," : "", idle->states[i].name,
				       idle->states[i].clears_ibrs ? " (IBRS off)" : "");
	append_if(text, idle->keeps_cache, "the SPEC_CTRL cache follows at idle");
	append_if(text, idle->clears_offline, "IBRS off when offline");
}

static void append_kvm(GString *text, const struct kvm_rules *kvm)
{
	append_if(text, kvm->exit_rsb == EXIT_RSB_CALL, "one call at VM exit");
	append_if(text, kvm->exit_rsb == EXIT_RSB_FILL, "RSB fill at VM exit");
	append_if(text, kvm->exit_rsb == EXIT_RSB_WRMSR, "WRMSR at VM exit");
	append_if(text, kvm->exit_barriers == 1, "IBPB at VM exit");
	append_if(text, kvm->exit_barriers > 1, "two IBPBs at VM exit");
	append_if(text, kvm->load_barrier, "IBPB at vCPU load");
	append_if(text, kvm->user_return_barrier, "IBPB from a guest to user mode");
}

char *kernel_text(const struct kernel *kernel)
{
	static const char *const modes[] = {
		"no mitigation", "retpolines", "LFENCE",
		"legacy IBRS",	 "eIBRS",      "eIBRS and retpolines"
	};
	static const char *const scopes[] = { "off", "prctl", "seccomp", "always" };
	const struct ibpb_config *config = &kernel->config;
	GString *text = g_string_new(modes[config->kernel_mode]);

	g_string_append_printf(text, "; IBPB %s; STIBP %s; SSBD %s", scopes[config->ibpb],
			       scopes[config->stibp], scopes[config->ssbd]);
	append_if(text, config->smt_active, "SMT");
	append_if(text, config->l1d_flush, "L1D flush");
	append_if(text, kernel->rsb_at_switch, "RSB fill at switch");
	append_if(text, kernel->entry_barrier, "IBPB at kernel entry");
	if (kernel->bpf_stage > BPF_NEVER)
		g_string_append_printf(text, "; BPF flush of stage %d", kernel->bpf_stage);
	append_kvm(text, &kernel->kvm);
	append_idle(text, &kernel->idle);
	return g_string_free(text, FALSE);
}

static bool idle_states_alike(const struct idle_rules *one, const struct idle_rules *other)
{
	bool alike = one->count == other->count;

	for (uint32_t i = 0; alike && i < one->count; i++)
		alike = one->states[i].clears_ibrs == other->states[i].clears_ibrs;
	return alike;
}

#define SAME(field) (one->field == other->field)

bool kernels_choose_alike(const struct kernel *one, const struct kernel *other)
{
	return SAME(config.kernel_mode) && SAME(config.ibpb) && SAME(config.stibp) &&
	       SAME(config.ssbd) && SAME(config.smt_active) && SAME(config.l1d_flush) &&
	       SAME(rsb_at_switch) && SAME(entry_barrier) && SAME(bpf_stage) &&
	       SAME(kvm.exit_rsb) && SAME(kvm.exit_barriers) && SAME(kvm.load_barrier) &&
	       SAME(kvm.user_return_barrier) && SAME(kvm.nested_barrier) &&
	       SAME(idle.keeps_cache) && SAME(idle.clears_offline) &&
	       idle_states_alike(&one->idle, &other->idle);
}
