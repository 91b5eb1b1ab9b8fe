/* Between user mode and the kernel: arch/x86/entry/calling.h and asm/entry-common.h. */
#include "models/linux.h"

/* Neither of legacy IBRS's two writes is ever skipped as redundant. */
void linux_kernel_entry(const struct kernel *kernel, struct exchange *exchange)
{
	if (kernel->config.kernel_mode == IBPB_KERNEL_IBRS)
		linux_write_msr(exchange, exchange->call.cpu->spec_ctrl);
	exchange->call.barrier = kernel->entry_barrier;
	if (kernel->entry_barrier)
		exchange->call.reason = "the kernel is booted to flush at every entry";
}

/* VMSCAPE's bit belongs to the CPU: any task's return pays for it, and no other IBPB clears it. */
void linux_user_return(const struct kernel *kernel, struct exchange *exchange)
{
	struct ibpb_call *call = &exchange->call;

	if (kernel->config.kernel_mode == IBPB_KERNEL_IBRS)
		linux_write_msr(exchange, call->cpu->spec_ctrl & ~(uint32_t)IBPB_SPEC_CTRL_IBRS);
	call->barrier = exchange->host->ibpb_exit_to_user;
	exchange->host->ibpb_exit_to_user = false;
	if (call->barrier)
		call->reason = "a guest has run on this CPU since its last return to user mode";
}
