/*
 * Stands in for the CPU before the entry code, and for the C functions that the entry code calls.
 */
#include <linux/entry-common.h>

#include "shim.h"

enum {
	USER_CODE = 0x400000,
	USER_FLAGS = 0x202,
};

extern uint8_t by_syscall[] IF_PRESENT(entry_SYSCALL_64);
extern uint8_t by_interrupt[] IF_PRESENT(asm_sysvec_apic_timer_interrupt);
extern uint8_t by_nmi[] IF_PRESENT(asm_exc_nmi);
extern uint8_t by_debug_trap[] IF_PRESENT(asm_exc_debug);
extern uint8_t by_syscall_32[] IF_PRESENT(entry_SYSCALL_compat);
extern uint8_t by_sysenter[] IF_PRESENT(entry_SYSENTER_compat);
extern uint8_t by_int80[] IF_PRESENT(asm_int80_emulation);

/* One step runs at a time, so the CPUs share their stacks. */
static struct stack {
	uint8_t bytes[1 << 16];
	uint8_t top[64];
} user_stack UNSAVED, entry_stack UNSAVED, thread_stack UNSAVED, exit_stack UNSAVED;

static struct visit {
	enum ref_entry entry;
	bool returns;
	bool is_stepped;
	void (*body)(void);
} visit UNSAVED;

void shim_prepare_stacks(void)
{
	this_cpu_write(TOP_OF_STACK, (unsigned long)thread_stack.top);
	this_cpu_write(cpu_tss_rw.x86_tss.sp0, (unsigned long)exit_stack.top);
}

/* Every way in gets an interrupt's frame, and the registers that SYSCALL sets. */
static void enter(void)
{
	const void *const ways[] = {
		[REF_IN_KERNEL] = by_syscall,	[REF_SYSCALL] = by_syscall,
		[REF_INTERRUPT] = by_interrupt, [REF_NMI] = by_nmi,
		[REF_PARANOID] = by_debug_trap, [REF_SYSCALL_32] = by_syscall_32,
		[REF_SYSENTER] = by_sysenter,	[REF_INT80] = by_int80,
	};
	const unsigned long frame[] = { USER_CODE,
					visit.entry == REF_PARANOID ? __KERNEL_CS : __USER_CS,
					USER_FLAGS, (unsigned long)user_stack.top, __USER_DS };
	void *stack = memcpy(entry_stack.top - sizeof(frame), frame, sizeof(frame));

	runner_step(visit.is_stepped && visit.entry != REF_IN_KERNEL);
	/* A kernel without 32-bit system calls has only the first way for them. */
	asm volatile("mov %0, %%rsp; mov %2, %%r11; jmp *%1"
		     :
		     : "D"(stack), "S"(ways[visit.entry] ?: by_syscall), "i"(USER_FLAGS),
		       "c"(USER_CODE)
		     : "memory");
}

static bool handle(struct pt_regs *registers)
{
	runner_step(false);
	runner_mute(false);
	if (visit.entry == REF_IN_KERNEL)
		runner_forget_counts();
	else
		runner_mark(REF_ENTERED);
	visit.body();
	runner_mark(REF_DONE);
	if (!visit.returns)
		runner_leave();
	registers->sp = (unsigned long)user_stack.top;
	if (visit.entry != REF_NMI && visit.entry != REF_PARANOID)
		arch_exit_to_user_mode_prepare(registers, 0);
	runner_step(visit.is_stepped);
	return true; /* SYSRET will do */
}

__ADDRESSABLE(handle)
asm(".irp name, do_syscall_64, sysvec_apic_timer_interrupt, exc_nmi, exc_debug, "
    "do_fast_syscall_32, do_SYSENTER_32, do_int80_emulation, int80_emulation\n"
    ".weak \\name; .set \\name, handle\n"
    ".endr");

STAND_IN(struct pt_regs *, sync_regs, struct pt_regs *registers)
{
	return registers;
}

/* The return code can only be reached through the entry code, which is muted if it is not due. */
void shim_through_kernel(enum ref_entry entry, bool returns, bool is_stepped, void (*body)(void))
{
	if (entry == REF_IN_KERNEL && !returns) {
		body();
		runner_mark(REF_DONE);
		return;
	}
	visit = (struct visit){ entry, returns, is_stepped, body };
	runner_mute(entry == REF_IN_KERNEL);
	runner_call(enter);
}
