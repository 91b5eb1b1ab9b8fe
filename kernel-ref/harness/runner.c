/*
 * runner FEATURES CMDLINE: boots the kernel code that it is linked with, and answers requests from
 * standard input. The first reply is that of the boot. At the end of input it lists the code
 * addresses that have run.
 *
 * The kernel's privileged instructions fault here, and are carried out by the signal handler.
 * So its files are compiled as they are, with nothing redefined.
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for the register names */
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "blobs.h"

enum {
	MSR_SPEC_CTRL = 0x48,
	MSR_PRED_CMD = 0x49,
	PRED_CMD_IBPB = 1,
	SECONDS_PER_STEP = 5
};

extern uint8_t kernel_text_start[], kernel_text_end[];

static struct ref_reply reply;
static uint8_t *has_run; /* by offset in the kernel's text */

/* GCC calls this in every basic block of the kernel's files. */
void __sanitizer_cov_trace_pc(void); /* NOLINT(bugprone-reserved-identifier) */
void __sanitizer_cov_trace_pc(void)  /* NOLINT(bugprone-reserved-identifier) */
{
	const uint8_t *pc = __builtin_return_address(0);

	if (pc >= kernel_text_start && pc < kernel_text_end)
		has_run[pc - kernel_text_start] = true;
}

static void send(const void *data, size_t size)
{
	if (write(STDOUT_FILENO, data, size) != (ssize_t)size)
		_exit(EXIT_FAILURE);
}

static void access_msr(greg_t *registers, bool writes)
{
	const uint32_t msr = (uint32_t)registers[REG_RCX];

	if (!writes) {
		registers[REG_RAX] = msr == MSR_SPEC_CTRL ? (uint32_t)*ref_spec_ctrl_msr() : 0;
		registers[REG_RDX] = 0;
	} else if (msr == MSR_SPEC_CTRL) {
		*ref_spec_ctrl_msr() = (uint32_t)registers[REG_RAX];
		reply.spec_ctrl_writes++;
	} else if (msr == MSR_PRED_CMD && (registers[REG_RAX] & PRED_CMD_IBPB)) {
		reply.barriers++;
	}
}

/* Returns the instruction's length, or 0 if it is not one of ours. */
static uint32_t emulate(greg_t *registers)
{
	enum {
		CLI = 0xfa,
		STI = 0xfb,
		ESCAPE = 0x0f,
		FROM_CR = 0x20,
		TO_CR = 0x22,
		WRMSR = 0x30,
		RDMSR = 0x32
	};
	static const int by_encoding[] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
					   REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
					   REG_R12, REG_R13, REG_R14, REG_R15 };
	const uint8_t *code = (const uint8_t *)registers[REG_RIP];

	if (code < kernel_text_start || code >= kernel_text_end)
		return 0;

	const uint8_t rex = (*code & 0xf0) == 0x40 ? *code++ : 0;

	if (code[0] == CLI || code[0] == STI)
		return 1;
	if (code[0] != ESCAPE)
		return 0;
	if (code[1] == WRMSR || code[1] == RDMSR) {
		access_msr(registers, code[1] == WRMSR);
		return 2;
	}
	if (code[1] == FROM_CR)
		registers[by_encoding[(code[2] & 7) | (rex & 1) << 3]] = 0;
	return code[1] == FROM_CR || code[1] == TO_CR ? 3U + (rex != 0) : 0;
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	const uint32_t length = signal == SIGALRM ? 0 : emulate(registers);

	registers[REG_RIP] += length;
	if (length)
		return;
	reply.status = signal == SIGALRM ? REF_TIMEOUT : REF_FAULT;
	reply.address = signal == SIGALRM ? 0 : (uintptr_t)info->si_addr;
	reply.pc = (uint64_t)registers[REG_RIP];
	send(&reply, sizeof(reply));
	_exit(EXIT_FAILURE);
}

static bool prepare(void)
{
	static uint8_t stack[1 << 16]; /* the handler must survive endless recursion */
	static const int signals[] = { SIGSEGV, SIGILL, SIGBUS, SIGFPE, SIGTRAP, SIGALRM };
	const struct sigaction action = { .sa_sigaction = on_signal,
					  .sa_flags = SA_SIGINFO | SA_ONSTACK };
	const size_t text_size = (uintptr_t)kernel_text_end - (uintptr_t)kernel_text_start;
	bool ok = sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL) == 0;

	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
		ok = ok && sigaction(signals[i], &action, NULL) == 0;
	has_run = calloc(text_size, 1);
	/* The kernel patches its own text. */
	return ok && has_run &&
	       mprotect(kernel_text_start, text_size, PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
}

int main(int argc, char **argv)
{
	struct ref_layout layout;
	struct ref_request request;

	if (argc != 3 || !prepare())
		return EXIT_FAILURE;
	alarm(SECONDS_PER_STEP);
	ref_boot((uint32_t)strtoul(argv[1], NULL, 10), argv[2], &layout);
	blobs_init(&layout);
	for (;;) {
		alarm(0);
		send(&reply, sizeof(reply));
		if (read(STDIN_FILENO, &request, sizeof(request)) != sizeof(request))
			break;
		reply = (struct ref_reply){ 0 };
		alarm(SECONDS_PER_STEP);
		blobs_restore(&request);
		ref_step(&request, &reply);
		blobs_save(&request, &reply);
	}
	for (const uint8_t *pc = kernel_text_start; pc < kernel_text_end; pc++)
		if (has_run[pc - kernel_text_start])
			send(&(uint64_t){ (uintptr_t)pc }, sizeof(uint64_t));
	return EXIT_SUCCESS;
}
