/*
 * runner FEATURES CMDLINE: boots the kernel code that it is linked with, and answers requests from
 * standard input. The first reply is that of the boot, and the kernel's choices follow it. At the
 * end of input it lists the code addresses that have run.
 *
 * The kernel's privileged instructions fault here, and are carried out by the signal handler.
 * So its files are compiled as they are.
 */
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "blobs.h"
#include "processor.h"

enum {
	SECONDS_PER_STEP = 5
};

extern uint8_t kernel_text_start[], kernel_text_end[];

static struct ref_reply reply;
static uint8_t *has_run; /* by offset in the kernel's text */
static const uint8_t *volatile last_run;

/* Returns whether the code is the kernel's. */
static bool note_run(const uint8_t *pc)
{
	if (pc < kernel_text_start || pc >= kernel_text_end)
		return false;
	has_run[pc - kernel_text_start] = true;
	last_run = pc;
	return true;
}

/* GCC calls this in every basic block of the kernel's C files. */
void __sanitizer_cov_trace_pc(void); /* NOLINT(bugprone-reserved-identifier) */
void __sanitizer_cov_trace_pc(void)  /* NOLINT(bugprone-reserved-identifier) */
{
	note_run(__builtin_return_address(0));
}

static void send(const void *data, size_t size)
{
	if (write(STDOUT_FILENO, data, size) != (ssize_t)size)
		_exit(EXIT_FAILURE);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	const bool in_kernel = note_run((const uint8_t *)registers[REG_RIP]);

	if (signal == SIGTRAP && info->si_code == TRAP_TRACE && processor_stepped(registers))
		return;
	if ((signal == SIGSEGV || signal == SIGILL) && in_kernel && processor_emulate(registers))
		return;
	reply.status = signal == SIGALRM ? REF_TIMEOUT : REF_FAULT;
	reply.address = signal == SIGALRM ? 0 : (uintptr_t)info->si_addr;
	/* The alarm may find the kernel's code in a call to the runner's. */
	reply.pc = signal == SIGALRM ? (uintptr_t)last_run : (uint64_t)registers[REG_RIP];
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
	struct ref_choices choices = { 0 };
	struct ref_request request;

	if (argc != 3 || !prepare())
		return EXIT_FAILURE;
	alarm(SECONDS_PER_STEP);
	ref_boot((uint32_t)strtoul(argv[1], NULL, 10), argv[2], &layout, &choices);
	blobs_init(&layout);
	alarm(0);
	send(&reply, sizeof(reply));
	send(&choices, sizeof(choices));
	while (read(STDIN_FILENO, &request, sizeof(request)) == sizeof(request)) {
		reply = (struct ref_reply){ 0 };
		alarm(SECONDS_PER_STEP);
		blobs_restore(&request);
		processor_begin();
		ref_step(&request, &reply);
		if (!processor_end(&reply) && request.op >= REF_CPU_OFFLINE)
			reply.status = REF_NO_PAUSE;
		blobs_save(&request, &reply);
		alarm(0);
		send(&reply, sizeof(reply));
	}
	for (const uint8_t *pc = kernel_text_start; pc < kernel_text_end; pc++)
		if (has_run[pc - kernel_text_start])
			send(&(uint64_t){ (uintptr_t)pc }, sizeof(uint64_t));
	return EXIT_SUCCESS;
}
