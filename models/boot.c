/* Turns the mitigations that Linux has selected into a kernel that can take steps. */
#include "models/linux.h"

/* cpu_wants_ibpb_bpf() */
static enum bpf_stage select_bpf_stage(const struct selection *chosen)
{
	const enum ibpb_kernel_mode mode = chosen->config.kernel_mode;
	const uint32_t stage = cmdline_number(&chosen->cmdline, BOOT_BPF_STAGE, 0);

	if (!chosen->hardware.ibpb || uses_retpolines(mode) || mode == IBPB_KERNEL_OFF)
		return BPF_NEVER;
	if (stage)
		return stage;
	return chosen->version->bpf_barrier ? BPF_STEER_EBPF : BPF_NEVER;
}

/* The fill is in write_ibpb(). When that was entry_ibpb(), the other barriers did without it. */
static uint32_t causes_with_fill(const struct selection *chosen)
{
	if (!chosen->hardware.ibpb_no_ret ||
	    !cmdline_flag(&chosen->cmdline, BOOT_IBPB_FILL, chosen->version->ibpb_fills_rsb))
		return 0;
	return chosen->version->write_ibpb ? (1U << CAUSE_COUNT) - 1
					   : 1U << CAUSE_ENTRY | 1U << CAUSE_BPF;
}

static void forget_ctx_id(const struct kernel *kernel G_GNUC_UNUSED, struct exchange *exchange,
			  ibpb_mm mm)
{
	if (exchange->call.cpu->last_mm == mm)
		exchange->call.cpu->last_mm = IBPB_MM_NONE;
}

struct kernel kernel_boot(const struct ibpb_policy *policy, const struct kernel_version *version,
			  const struct hardware *hardware, const struct cmdline *cmdline)
{
	const struct selection chosen = select_mitigations(version, hardware, cmdline);
	struct kernel kernel = {
		.policy = policy,
		.step = linux_step,
		.forget_mm = policy->enter ? forget_ctx_id : NULL,
		.is_minimal = builtin_policy_of(policy)->is_minimal,
		.config = chosen.config,
		.siblings_isolated = eibrs_replaces_stibp(&chosen),
		.entry_barrier = chosen.entry_barrier,
		.has_spec_ctrl = hardware->ibrs || hardware->stibp || hardware->ssbd_in_spec_ctrl,
		.retpolines = uses_retpolines(chosen.config.kernel_mode),
		.rsb_at_switch = fills_rsb_at_switch(&chosen),
		.fills_after = causes_with_fill(&chosen),
		.side_costs = chosen.side_costs,
		.bpf_stage = select_bpf_stage(&chosen),
	};

	kernel.config.prctl_barrier &= !policy->enter;
	if (policy->boot)
		policy->boot(&kernel.config);
	linux_tabulate_spec_ctrl(&kernel);
	linux_select_idle(&kernel, &chosen.cmdline, version, hardware);
	linux_select_kvm(&kernel, &chosen);
	linux_tabulate_switches(&kernel);
	/*
	 * The rows share a machine's CPUs, so to one without SMT they must count as separate cores.
	 */
	kernel.siblings_isolated |= chosen.smt_turned_off;
	return kernel;
}
