/* Puts every case of a switch to the model once, so that the engine can look the answers up. */
#include "models/linux.h"

static void tabulate(struct kernel *kernel, bool loads, bool same_mm, uint32_t last_bits,
		     uint32_t tif)
{
	enum {
		MM = 1,
		OTHER_MM
	};
	struct ibpb_cpu cpu = { same_mm ? MM : OTHER_MM, last_bits, .spec_ctrl = UINT32_MAX };
	struct ibpb_thread previous = { 0 };
	struct ibpb_thread next = { .tif = tif };
	struct exchange exchange = {
		.call = { &kernel->config, .cpu = &cpu, .thread = &next, .mm = MM,
			  .current = true },
		.outgoing = &previous,
		.loads_mm = loads,
	};

	const size_t index = switch_case_index(loads, same_mm, last_bits, tif);

	linux_step(kernel, &(struct step){ .kind = STEP_SWITCH }, &exchange);
	kernel->switch_reasons[index] = exchange.call.reason;
	kernel->switch_cases[index] =
		(struct switch_case){ (uint8_t)cpu.last_bits, (uint8_t)cpu.spec_ctrl,
				      exchange.call.barrier, exchange.spec_ctrl_writes };
}

void linux_tabulate_switches(struct kernel *kernel)
{
	kernel->has_switch_cases = builtin_policy_of(kernel->policy)->is_stateless;
	for (uint32_t i = 0; kernel->has_switch_cases && i < TIF_CASES; i++) {
		const uint32_t tif = (i & TABULATED_STOCK_TIFS) |
				     i / (TABULATED_STOCK_TIFS + 1) * IBPB_FIRST_OWN_FLAG;

		for (uint32_t pair = 0; pair < 2 * 2; pair++)
			for (uint32_t bits = 0; bits <= TOKEN_BITS; bits++)
				tabulate(kernel, pair / 2, pair % 2, bits, tif);
	}
}
