/*
 * The runner boots the kernel code that it is linked with, as often as it is asked to, and answers
 * the messages of protocol.h on standard input. At the end of input it lists the addresses of the
 * assembly code that has run, and the C library's exit writes the compiler's counts of lines.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "blobs.h"
#include "code.h"
#include "counters.h"
#include "processor.h"

enum {
	SECONDS_PER_STEP = 2,
	MAX_SNAPSHOTS = 1 << 18,
	BUFFER_SIZE = 1 << 16,
};

struct snapshot {
	uint32_t count;
	struct ref_word words[];
};

static union {
	struct ref_boot boot;
	struct ref_action action;
	struct ref_request request;
} in;

static union {
	struct ref_health health;
	struct ref_selection selection;
	struct ref_started started;
	struct ref_variables variables;
	struct ref_effect effect;
	struct ref_reply reply;
} out;

static struct snapshot *snapshots[MAX_SNAPSHOTS];
static uint32_t snapshot_count;
static bool serves_engine;
static bool has_listed_changes; /* at the end of the last message */
static bool knows_changes;	/* and nothing has been written since */
static jmp_buf after_failure;
static volatile sig_atomic_t is_busy;
static volatile sig_atomic_t has_timed_out;
static volatile sig_atomic_t has_moved_on; /* since the last tick of the timer */

int runner_format(char *buffer, uint64_t size, const char *format, va_list arguments)
{
	return vsnprintf(buffer, size, format, arguments);
}

static bool outlasts_boot(const struct ref_word *word)
{
	return !within(word->address, init_data_start,
		       (uintptr_t)data_end - (uintptr_t)init_data_start);
}

static void select_mitigations(void)
{
	uint32_t count;

	serves_engine = !in.boot.processor.signature;
	code_reset();
	memory_reset();
	registers_describe(&in.boot.processor);
	ref_select(&in.boot);

	const struct ref_word *words = memory_changes(&count);

	for (const struct ref_word *word = words; word < words + count; word++)
		if (outlasts_boot(word))
			out.selection.outcome =
				mix(mix(out.selection.outcome, word->address), word->value);
}

static void list_variables(void)
{
	uint32_t count;
	const struct ref_word *words = memory_changes(&count);

	for (const struct ref_word *word = words; word < words + count; word++) {
		if (!outlasts_boot(word) || out.variables.count == REF_VARIABLES)
			continue;
		out.variables.originals[out.variables.count] = memory_original(word->address);
		out.variables.words[out.variables.count++] = *word;
	}
}

static void start(void)
{
	ref_start(&out.started);
	code_hash_paths(out.started.paths);
	memory_mark_booted();
	if (serves_engine) {
		counters_find();
		memory_cool();
	}
}

static void go_back_to_boot(void)
{
	if (knows_changes)
		memory_undo_changes();
	else
		memory_revert();
}

static uint32_t take_snapshot(void)
{
	/* A search begins, and most of the pages that other questions have written are not its. */
	if (!snapshot_count)
		memory_cool();

	uint32_t count;
	const struct ref_word *words = memory_changes(&count);
	struct snapshot *snapshot = allocate(sizeof(*snapshot) + count * sizeof(*words));

	if (snapshot_count + 1 == MAX_SNAPSHOTS)
		abort();
	snapshot->count = count;
	memcpy(snapshot->words, words, count * sizeof(*words));
	snapshots[++snapshot_count] = snapshot;
	has_listed_changes = true;
	return snapshot_count;
}

static void end_step(uint8_t op, uint32_t cpu, struct ref_effect *effect)
{
	processor_end(cpu, effect);
	if (op >= REF_CPU_OFFLINE && !effect->moments[REF_PAUSED].reached)
		out.health.status = REF_NO_PAUSE;
}

static void act(void)
{
	const uint32_t from = in.action.from;

	while (from == REF_AFTER_BOOT && snapshot_count)
		free(snapshots[snapshot_count--]);
	if (from != REF_AS_IT_IS)
		go_back_to_boot();
	if (from != REF_AFTER_BOOT && from <= snapshot_count)
		memory_apply(snapshots[from]->words, snapshots[from]->count);
	code_set_topic(in.action.topic);
	processor_begin(in.action.stepped);
	ref_act(&in.action, &out.effect);
	end_step(in.action.op, in.action.cpu, &out.effect);
	if (in.action.keeps)
		out.effect.snapshot = take_snapshot();
}

static struct ref_tally tally_of(const struct ref_moment *moment)
{
	const uint16_t entries = moment->counts[REF_RSB_ENTRIES];

	return (struct ref_tally){ (uint8_t)moment->counts[REF_BARRIERS],
				   (uint8_t)moment->counts[REF_SPEC_CTRL_WRITES],
				   (uint8_t)(entries < UINT8_MAX ? entries : UINT8_MAX),
				   (uint8_t)moment->controls.spec_ctrl,
				   (uint8_t)moment->cache,
				   (uint8_t)moment->interrupts_on };
}

static void answer(void)
{
	struct ref_effect effect;

	runner_use_cpu(0);
	code_set_topic(REF_TOPIC_ENGINE);
	go_back_to_boot();
	blobs_restore(&in.request);
	processor_begin(in.request.stepped);
	ref_answer(&in.request, &out.reply.answer);
	end_step(in.request.op, 0, &effect);
	out.reply.answer.pause = tally_of(&effect.moments[REF_PAUSED]);
	out.reply.answer.end = tally_of(&effect.moments[REF_END]);
	blobs_save(&in.request, &out.reply);
	has_listed_changes = true;
}

static const struct handler {
	void (*handle)(void);
	size_t in_size;
	size_t out_size;
} handlers[] = {
	[REF_MESSAGE_SELECT] = { select_mitigations, sizeof(in.boot), sizeof(out.selection) },
	[REF_MESSAGE_START] = { start, 0, sizeof(out.started) },
	[REF_MESSAGE_VARIABLES] = { list_variables, 0, sizeof(out.variables) },
	[REF_MESSAGE_ACT] = { act, sizeof(in.action), sizeof(out.effect) },
	[REF_MESSAGE_REQUEST] = { answer, sizeof(in.request), sizeof(out.reply) },
};

static bool is_warning(const uint8_t *code)
{
	return code[0] == 0x0f && code[1] == 0x0b; /* UD2 */
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	const uint64_t pc = (uint64_t)registers[REG_RIP];
	const uint64_t address = (uintptr_t)info->si_addr;
	const bool is_page_fault = signal == SIGSEGV && info->si_code != SI_KERNEL;

	if (signal == SIGPROF && (!is_busy || has_moved_on)) {
		has_moved_on = false;
		return;
	}
	if (signal == SIGTRAP && info->si_code == TRAP_TRACE) {
		processor_stepped(registers);
		return;
	}
	if (is_page_fault && (stub_fault(address, pc) || memory_fault(address)))
		return;
	if (!is_page_fault && (signal == SIGSEGV || signal == SIGILL) && is_kernel_code(pc) &&
	    processor_emulate(registers))
		return;
	runner_repair_segments();
	if (!is_busy)
		_exit(EXIT_FAILURE);
	out.health = (struct ref_health){ address, pc, .status = REF_FAULT };
	has_timed_out = signal == SIGPROF;
	if (has_timed_out)
		out.health.status = REF_TIMEOUT;
	else if (signal == SIGTRAP || (signal == SIGILL && is_warning((const uint8_t *)pc)))
		out.health.status = REF_WARNING;
	/* After a call to the shim's WARN or through a bad pointer, the caller is to blame. */
	if (signal == SIGTRAP || (is_page_fault && pc == address))
		out.health.pc = *(const uint64_t *)registers[REG_RSP];
	_longjmp(after_failure, 1);
}

static bool prepare(void)
{
	static uint8_t stack[1 << 18]; /* the handler must survive endless recursion */
	static const int signals[] = { SIGSEGV, SIGILL, SIGBUS, SIGFPE, SIGTRAP, SIGPROF };
	const struct sigaction action = { .sa_sigaction = on_signal,
					  .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER |
						      SA_RESTART };
	const struct itimerval ticks = { { SECONDS_PER_STEP, 0 }, { SECONDS_PER_STEP, 0 } };
	bool ok = sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL) == 0;

	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
		ok = ok && sigaction(signals[i], &action, NULL) == 0;
	return ok && code_init() && memory_init() && setitimer(ITIMER_PROF, &ticks, NULL) == 0 &&
	       setvbuf(stdout, NULL, _IOFBF, BUFFER_SIZE) == 0;
}

/* Answers wait until no more messages do, so that a batch of them costs two system calls. */
static bool receive(void *data, size_t size)
{
	static uint8_t buffer[BUFFER_SIZE];
	static size_t next;
	static size_t end;

	if (end - next < size) {
		memmove(buffer, buffer + next, end -= next);
		next = 0;
	}
	while (end - next < size) {
		const ssize_t got = fflush(stdout) == 0
					    ? read(STDIN_FILENO, buffer + end, sizeof(buffer) - end)
					    : -1;

		if (got <= 0)
			return false;
		end += (size_t)got;
	}
	memcpy(data, buffer + next, size);
	next += size;
	return true;
}

static void handle(enum ref_message message)
{
	memset(&out, 0, handlers[message].out_size);
	processor_begin(false);
	knows_changes = has_listed_changes;
	has_listed_changes = false;
	has_moved_on = true;
	is_busy = true;
	if (!_setjmp(after_failure))
		handlers[message].handle();
	is_busy = false;
}

int main(void)
{
	uint8_t message;

	if (!prepare())
		return EXIT_FAILURE;
	/* A step that does not end would do so at every boot, so the first is the runner's last. */
	while (!has_timed_out && receive(&message, sizeof(message)) &&
	       message <= REF_MESSAGE_REQUEST && receive(&in, handlers[message].in_size)) {
		handle(message);
		if (message == REF_MESSAGE_ACT)
			stubs_report(in.action.topic, &out.health);
		else
			stubs_report(message == REF_MESSAGE_REQUEST ? REF_TOPIC_ENGINE
								    : REF_TOPIC_BOOT,
				     &out.health);
		fwrite(&out, handlers[message].out_size, 1, stdout);
	}
	memory_reset();
	for (uint64_t pc = (uintptr_t)kernel_text_start; !has_timed_out && is_kernel_code(pc); pc++)
		if (code_has_run(pc))
			fwrite(&pc, sizeof(pc), 1, stdout);
	return EXIT_SUCCESS;
}
