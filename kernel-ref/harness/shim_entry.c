/*
 * Stands in for the entry code and the BPF JIT, which are not compiled. It does what they would,
 * given what bugs.c has selected.
 */
#include <linux/entry-common.h>
#include <linux/static_call.h>

#include <asm/nospec-branch.h>

#include "shim.h"

void bpf_arch_pred_flush(void);
DEFINE_STATIC_CALL_NULL(bpf_arch_pred_flush, bpf_arch_pred_flush);
DEFINE_STATIC_KEY_FALSE(bpf_pred_flush_enabled);

/* The one static call that is updated is made through its key, so no text needs to change. */
void __static_call_update(struct static_call_key *key, void *trampoline, void *function)
{
	key->func = function;
}

void shim_note_selections(struct ref_choices *choices)
{
	choices->rsb_at_switch = boot_cpu_has(X86_FEATURE_RSB_CTXSW);
	choices->entry_barrier = boot_cpu_has(X86_FEATURE_ENTRY_IBPB);
	choices->jit_flush = static_key_enabled(&bpf_pred_flush_enabled);
}

/* IBRS_ENTER and UNTRAIN_RET */
void shim_kernel_entry(void)
{
	if (boot_cpu_has(X86_FEATURE_KERNEL_IBRS))
		native_wrmsrl(MSR_IA32_SPEC_CTRL, ref_spec_ctrl_cache());
	if (boot_cpu_has(X86_FEATURE_ENTRY_IBPB))
		native_wrmsrl(MSR_IA32_PRED_CMD, PRED_CMD_IBPB);
}

/* The tree's own hook, then IBRS_EXIT. */
void shim_user_return(void)
{
	struct pt_regs registers = { 0 };

	arch_exit_to_user_mode_prepare(&registers, 0);
	if (boot_cpu_has(X86_FEATURE_KERNEL_IBRS))
		native_wrmsrl(MSR_IA32_SPEC_CTRL, ref_spec_ctrl_cache() & ~SPEC_CTRL_IBRS);
}

void shim_jit_flush(void)
{
	void (*const flush)(void) = STATIC_CALL_KEY(bpf_arch_pred_flush).func;

	if (flush)
		flush();
}
