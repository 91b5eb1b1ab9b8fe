/*
 * Legacy IBRS on a CPU with nothing to do, where it slows the SMT sibling:
 * drivers/idle/intel_idle.c, and native_play_dead() in arch/x86/kernel/smpboot.c.
 */
#include "models/linux.h"

enum {
	IRQ_ENABLE = 1 << 0,
	TLB_FLUSHED = 1 << 1,
	IBRS = 1 << 2,
};

struct entry {
	const char *name;
	uint32_t exit_us;
	uint32_t residency_us;
	uint32_t flags;
};

/* The figures are the driver's, before any adjustment for a firmware's limits. */
static const struct entry tables[IDLE_TABLE_COUNT][MAX_IDLE_STATES] = {
	[IDLE_TABLE_SKYLAKE] = { { "C1", 2, 2, 0 },
				 { "C1E", 10, 20, 0 },
				 { "C3", 70, 100, TLB_FLUSHED },
				 { "C6", 85, 200, TLB_FLUSHED | IBRS },
				 { "C7s", 124, 800, TLB_FLUSHED | IBRS },
				 { "C8", 200, 800, TLB_FLUSHED | IBRS },
				 { "C9", 480, 5000, TLB_FLUSHED | IBRS },
				 { "C10", 890, 5000, TLB_FLUSHED | IBRS } },
	[IDLE_TABLE_SKYLAKE_X] = { { "C1", 2, 2, IRQ_ENABLE },
				   { "C1E", 10, 20, 0 },
				   { "C6", 133, 600, TLB_FLUSHED | IBRS } },
	[IDLE_TABLE_ICELAKE_X] = { { "C1", 1, 1, IRQ_ENABLE },
				   { "C1E", 4, 4, 0 },
				   { "C6", 170, 600, TLB_FLUSHED } },
};

void linux_select_idle(struct kernel *kernel, const struct cmdline *cmdline,
		       const struct kernel_version *version, const struct hardware *hardware)
{
	const struct entry *table = tables[hardware->idle_table];
	const bool ibrs = kernel->config.kernel_mode == IBPB_KERNEL_IBRS;
	const bool series = cmdline_flag(cmdline, BOOT_IDLE_SERIES, version->idle_series);
	const bool deep = cmdline_flag(cmdline, BOOT_DEEP_IBRS_OFF, version->idle_clears_ibrs);
	const bool all = ibrs && series && cmdline_flag(cmdline, BOOT_IBRS_OFF, false);
	/* It counts entries of the table, whatever they are called. */
	const uint32_t most = cmdline_number(cmdline, BOOT_MAX_CSTATE, MAX_IDLE_STATES);
	struct idle_rules *idle = &kernel->idle;

	idle->keeps_cache = ibrs && cmdline_flag(cmdline, BOOT_IDLE_KEEPS_CACHE, series);
	idle->clears_offline = ibrs && cmdline_flag(cmdline, BOOT_OFFLINE_IBRS_OFF, series);
	for (; idle->count < most && idle->count < MAX_IDLE_STATES && table->name; table++)
		idle->states[idle->count++] = (struct idle_state){
			.name = table->name,
			.exit_us = table->exit_us,
			.residency_us = table->residency_us,
			.drops_mm = table->flags & TLB_FLUSHED,
			.clears_ibrs = all || (ibrs && deep && (table->flags & IBRS)),
			.late_interrupts = all && (table->flags & IRQ_ENABLE),
		};
	if (!idle->count)
		idle->states[idle->count++] = (struct idle_state){ .name = "HLT" };
}

/* Clears STIBP and SSBD too. */
static void clear_msr(struct exchange *exchange, bool and_cache)
{
	exchange->host->saved = (uint8_t)exchange->call.cpu->spec_ctrl;
	if (and_cache)
		exchange->call.cpu->spec_ctrl = 0;
	linux_write_msr(exchange, 0);
}

/* intel_idle_ibrs() */
void linux_idle_enter(const struct kernel *kernel, struct exchange *exchange, uint64_t index)
{
	if (index >= kernel->idle.count || exchange->host->saved)
		return;

	const struct idle_state *state = &kernel->idle.states[index];

	exchange->extras[EXTRA_LATE_INTERRUPTS] = state->late_interrupts;
	if (!state->clears_ibrs || !kernel->config.smt_active || exchange->smt_lapsed)
		return;
	clear_msr(exchange, kernel->idle.keeps_cache);
	exchange->extras[EXTRA_STALE_CACHE] = !kernel->idle.keeps_cache;
}

void linux_idle_exit(struct exchange *exchange)
{
	if (!exchange->host->saved)
		return;
	exchange->call.cpu->spec_ctrl = exchange->host->saved;
	linux_write_msr(exchange, exchange->host->saved);
	exchange->host->saved = 0;
}

void linux_cpu_offline(const struct kernel *kernel, struct exchange *exchange)
{
	if (kernel->idle.clears_offline)
		clear_msr(exchange, true);
}
