#include "processor.h"

#include <setjmp.h>
#include <string.h>

#include "code.h"

enum flag {
	FLAG_CARRY = 1 << 0,
	FLAG_ZERO = 1 << 6,
	FLAG_TRAP = 1 << 8,
};

enum opcode {
	ESCAPE = 0x0f,
	RET = 0xc3,
	IRET = 0xcf,
	CALL = 0xe8,
	HLT = 0xf4,
	CLI = 0xfa,
	STI = 0xfb,
	GROUP_5 = 0xff,
};

enum stepping {
	NOT_STEPPING,
	UNTIL_TOLD,
	UNTIL_RETURN, /* of the function in which it began */
};

enum {
	MAX_OPEN_CALLS = 256,
	TRAP_CALL_SIZE = 7, /* see traps.s */
};

static struct ref_moment now[REF_CPUS];
static struct ref_moment moments[REF_MARKS];
static bool may_step;
static bool muted;
static bool expects_halt;
static uint32_t guest_write = REF_AS_HOST;
static jmp_buf *after_call;

static enum stepping stepping;
static uint64_t open_calls[MAX_OPEN_CALLS]; /* where their return addresses are */
static uint32_t open_count;
static uint64_t last_pc;
static bool last_was_jump;

static void count(enum ref_count what)
{
	uint16_t *counter = &now[registers_cpu()].counts[what];

	*counter = (uint16_t)(*counter + (*counter < UINT16_MAX));
}

void runner_mark(enum ref_mark mark)
{
	moments[mark] = now[registers_cpu()];
	moments[mark].controls = registers_controls(registers_cpu());
	moments[mark].cache = (uint16_t)ref_spec_ctrl_cache();
	moments[mark].reached = true;
}

void runner_forget_counts(void)
{
	memset(now, 0, sizeof(now));
	memset(moments, 0, sizeof(moments));
}

void processor_begin(bool stepped)
{
	runner_forget_counts();
	may_step = stepped;
	muted = expects_halt = false;
	stepping = NOT_STEPPING;
	after_call = NULL;
	guest_write = REF_AS_HOST;
}

void processor_end(uint32_t cpu, struct ref_effect *effect)
{
	runner_use_cpu(cpu);
	runner_mark(REF_END);
	memcpy(effect->moments, moments, sizeof(moments));
	for (uint32_t each = 0; each < REF_CPUS; each++) {
		effect->controls[each] = registers_controls(each);
		effect->barriers[each] = now[each].counts[REF_BARRIERS];
		effect->full_barriers[each] = now[each].counts[REF_FULL_BARRIERS];
	}
}

void runner_expect_halt(void)
{
	expects_halt = true;
}

void runner_mute(int mutes)
{
	muted = mutes;
}

void runner_guest_writes(uint32_t value)
{
	guest_write = value;
}

void runner_call(void (*function)(void))
{
	jmp_buf *const outer = after_call;
	jmp_buf place;

	after_call = &place;
	if (!_setjmp(place))
		function();
	after_call = outer;
}

void runner_leave(void)
{
	stepping = NOT_STEPPING;
	if (!after_call)
		__builtin_trap();
	_longjmp(*after_call, 1);
}

static void begin_stepping(enum stepping how)
{
	stepping = how;
	open_count = 0;
	last_was_jump = false;
}

/* The runner has no red zone. The first trap after the end clears the flag. */
void runner_step(int on)
{
	begin_stepping(on && may_step ? UNTIL_TOLD : NOT_STEPPING);
	if (stepping)
		__asm__ volatile("pushfq; orq %0, (%%rsp); popfq"
				 :
				 : "i"(FLAG_TRAP)
				 : "cc", "memory");
}

/* What follows a barrier or a VM exit counts only up to the first RET that may use the old RSB. */
static void step_until_return(greg_t *registers)
{
	if (!may_step || stepping)
		return;
	begin_stepping(UNTIL_RETURN);
	registers[REG_EFL] |= FLAG_TRAP;
}

static const uint8_t *skip_prefixes(const uint8_t *code, uint8_t *rex)
{
	while (*code == 0x66 || *code == 0x2e || *code == 0x3e)
		code++;
	*rex = (*code & 0xf0) == 0x40 ? *code++ : 0;
	return code;
}

static uint8_t extension_of(const uint8_t *modrm)
{
	return *modrm >> 3 & 7;
}

static void write_msr(greg_t *registers)
{
	enum {
		IBPB = 1 << 0,
		SBPB = 1 << 7
	};

	const uint32_t msr = (uint32_t)registers[REG_RCX];
	const uint64_t value = (uint32_t)registers[REG_RAX] | (uint64_t)registers[REG_RDX] << 32;

	/*
	 * On Zen, Linux tries out loading a null selector into FS, and then puts the base back by
	 * this MSR. Most of the reviewers' CPUs really lose the base, which the C library needs.
	 */
	if (msr == MSR_FS_BASE)
		runner_repair_segments();
	if (muted)
		return;
	msr_write(msr, value);
	if (msr == MSR_SPEC_CTRL)
		count(REF_SPEC_CTRL_WRITES);
	if (msr == MSR_FLUSH_CMD && value)
		count(REF_L1D_FLUSHES);
	if (msr == MSR_PRED_CMD && (value & IBPB))
		count(REF_FULL_BARRIERS);
	if (msr == MSR_PRED_CMD && (value & (IBPB | SBPB))) {
		count(REF_BARRIERS);
		step_until_return(registers);
	}
}

/* Past a ModRM byte and what belongs to it. */
static const uint8_t *after_operand(const uint8_t *code)
{
	enum {
		REGISTER = 3,
		HAS_SIB = 4,
		NO_BASE = 5
	};
	const uint8_t mod = *code >> 6;

	if (mod == REGISTER)
		return code + 1;
	code += (*code & 7) == HAS_SIB;
	if (mod == 1)
		return code + 2;
	return code + (mod == 2 || (*code & 7) == NO_BASE ? 5 : 1);
}

/* A guest exits at once. It has had time for one write to SPEC_CTRL. */
static void run_guest(greg_t *registers)
{
	runner_mark(REF_PAUSED);
	if (guest_write != REF_AS_HOST)
		msr_write(MSR_SPEC_CTRL, guest_write);
	step_until_return(registers);
}

/* These three return the next instruction, or NULL. */
static const uint8_t *emulate_group_7(greg_t *registers, const uint8_t *code)
{
	enum {
		VMLAUNCH = 0xc2,
		VMRESUME = 0xc3,
		WRMSRNS = 0xc6,
		MONITOR = 0xc8,
		MWAIT = 0xc9,
		VMRUN = 0xd8,
		VMLOAD = 0xda,
		VMSAVE = 0xdb,
		INVLPGA = 0xdf,
		FIRST_WITHOUT_OPERAND = 0xc0,
	};

	switch (*code) {
	case VMLAUNCH:
	case VMRESUME:
		run_guest(registers);
		return ref_host_rip;
	case VMRUN:
		run_guest(registers);
		return code + 1;
	case MWAIT:
		runner_mark(REF_PAUSED);
		if (expects_halt)
			runner_leave();
		return code + 1;
	case WRMSRNS:
		write_msr(registers);
		return code + 1;
	case MONITOR:
	case VMLOAD:
	case VMSAVE:
	case INVLPGA:
		return code + 1;
	default: /* LGDT, LIDT and INVLPG */
		return *code < FIRST_WITHOUT_OPERAND ? after_operand(code) : NULL;
	}
}

static const uint8_t *emulate_escaped(greg_t *registers, const uint8_t *code, uint8_t rex)
{
	enum {
		GROUP_6 = 0x00,
		GROUP_7 = 0x01,
		SYSRET = 0x07,
		WBINVD = 0x09,
		FROM_CR = 0x20,
		FROM_DR = 0x21,
		TO_CR = 0x22,
		TO_DR = 0x23,
		WRMSR = 0x30,
		RDMSR = 0x32,
		CPUID = 0xa2,
		GROUP_9 = 0xc7,
		CR0_WRITE_PROTECT = 1 << 16,
		VERW = 5,
		VMPTRLD_OR_VMCLEAR = 6
	};
	static const int by_encoding[] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
					   REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
					   REG_R12, REG_R13, REG_R14, REG_R15 };

	switch (*code) {
	case GROUP_6: /* or LLDT or LTR */
		if (extension_of(code + 1) == VERW)
			count(REF_BUFFER_CLEARS);
		return after_operand(code + 1);
	case GROUP_7:
		return emulate_group_7(registers, code + 1);
	case SYSRET:
		runner_leave();
	case WBINVD:
		return code + 1;
	case FROM_CR:
	case FROM_DR:
		registers[by_encoding[(code[1] & 7) | (rex & 1) << 3]] =
			*code == FROM_CR && extension_of(code + 1) == 0 ? CR0_WRITE_PROTECT : 0;
		return code + 2;
	case TO_CR:
	case TO_DR:
		if (*code == TO_CR && extension_of(code + 1) == 3)
			count(REF_CR3_WRITES);
		return code + 2;
	case WRMSR:
		write_msr(registers);
		return code + 1;
	case RDMSR:
		registers[REG_RAX] = (uint32_t)msr_read((uint32_t)registers[REG_RCX]);
		registers[REG_RDX] = (uint32_t)(msr_read((uint32_t)registers[REG_RCX]) >> 32);
		return code + 1;
	case CPUID:
		registers_cpuid(registers);
		return code + 1;
	case GROUP_9:
		if (extension_of(code + 1) != VMPTRLD_OR_VMCLEAR)
			return NULL;
		registers[REG_EFL] &= ~(greg_t)(FLAG_CARRY | FLAG_ZERO); /* success */
		return after_operand(code + 1);
	default:
		return NULL;
	}
}

static const uint8_t *emulate(greg_t *registers, const uint8_t *code)
{
	enum {
		TO_SEGMENT = 0x8e
	};
	uint8_t rex;

	code = skip_prefixes(code, &rex);
	switch (*code) {
	case ESCAPE:
		return emulate_escaped(registers, code + 1, rex);
	case TO_SEGMENT:
		return after_operand(code + 1);
	case CLI:
	case STI:
		now[registers_cpu()].interrupts_on = *code == STI;
		return code + 1;
	case HLT:
		runner_mark(REF_PAUSED);
		runner_leave();
	case IRET:
		runner_leave();
	default:
		return NULL;
	}
}

bool processor_emulate(greg_t *registers)
{
	const uint8_t *next = emulate(registers, (const uint8_t *)registers[REG_RIP]);

	if (!next)
		return false;
	registers[REG_RIP] = (greg_t)next;
	/* No trap comes before the instruction after an emulated one. */
	if (stepping)
		processor_stepped(registers);
	return true;
}

/* The call of traps.s. It lays out the registers as a signal does, and returns to REG_RIP. */
#define EACH_REGISTER ".irp name, r8,r9,r10,r11,r12,r13,r14,r15,rdi,rsi,rbp,rbx,rdx,rax,rcx\n"
__asm__(".pushsection .text\n"
	"trap_entry: pushfq; push 8(%rsp); lea -128(%rsp), %rsp; .set at, 0\n" EACH_REGISTER
	"mov %\\name, at(%rsp); .set at, at + 8\n"
	".endr\n"
	"mov %rsp, %rdi; call processor_trapped; .set at, 0\n" EACH_REGISTER
	"mov at(%rsp), %\\name; .set at, at + 8\n"
	".endr\n"
	"lea 128(%rsp), %rsp; pop 8(%rsp); popfq; ret\n"
	".section .rodata; .globl runner_trap; .balign 8; runner_trap: .quad trap_entry\n"
	".popsection");
_Static_assert(REG_RCX == 14 && REG_RIP == 16 && REG_EFL == 17, "the layout of trap_entry");

extern const void *const runner_trap;
extern const uint8_t __x86_return_thunk[] __attribute__((weak)); /* NOLINT: the kernel's name */

void processor_trapped(greg_t *registers);
void processor_trapped(greg_t *registers)
{
	const uint8_t *next = emulate(registers, (const uint8_t *)registers[REG_RIP]);

	if (!next)
		__builtin_trap();
	registers[REG_RIP] = (greg_t)next;
}

static bool is_trap_call(const uint8_t *code)
{
	const uint32_t target = (uint32_t)(uintptr_t)&runner_trap;

	return memcmp(code, "\xff\x14\x25", 3) == 0 && memcmp(code + 3, &target, 4) == 0;
}

/* The default return thunk is a plain RET here, and so does not count. */
static bool is_in_thunk(uint64_t pc)
{
	return within(pc, thunks_start, (uintptr_t)thunks_end - (uintptr_t)thunks_start) &&
	       pc != (uintptr_t)__x86_return_thunk;
}

static void note_instruction(uint64_t pc, uint64_t sp)
{
	enum {
		INDIRECT_CALL = 2,
		INDIRECT_JUMP = 4,
		SHORT_JUMP = 0xeb,
		JUMP = 0xe9
	};
	uint8_t rex;
	const uint8_t *code = skip_prefixes((const uint8_t *)pc, &rex);
	const uint8_t extension = *code == GROUP_5 ? extension_of(code + 1) : 0;
	const bool calls = *code == CALL || extension == INDIRECT_CALL;

	if (calls || *code == RET || *code == JUMP || *code == SHORT_JUMP)
		count(REF_TAKEN_BRANCHES);
	last_was_jump = (*code & 0xf0) == 0x70; /* conditional, and two bytes long */
	last_pc = pc;
	if (extension == INDIRECT_CALL || extension == INDIRECT_JUMP)
		count(REF_INDIRECT_BRANCHES);
	if (memcmp(code, "\x0f\xae\xe8", 3) == 0)
		count(REF_FENCES);
	if (is_in_thunk(pc))
		count(REF_UNTRAINING);
	if (calls && open_count < MAX_OPEN_CALLS)
		open_calls[open_count++] = sp - sizeof(uint64_t);
	else if (*code == RET && open_count)
		open_count--;
	else if (*code == RET && stepping == UNTIL_RETURN)
		stepping = NOT_STEPPING;
}

/* Returns whether the instruction at REG_RIP was a trap, which it has then carried out. */
static bool step(greg_t *registers)
{
	const uint64_t pc = (uint64_t)registers[REG_RIP];
	const uint64_t sp = (uint64_t)registers[REG_RSP];

	registers[REG_EFL] = (registers[REG_EFL] & ~FLAG_TRAP) | (stepping ? FLAG_TRAP : 0);
	if (!stepping)
		return false;
	/* A stub, or the runner's own code, has returned from the last call unseen. */
	if (!is_kernel_code(pc)) {
		open_count -= open_count && open_calls[open_count - 1] == sp;
		return false;
	}
	/* Safe RET throws a return address away too, but its own RET uses that entry up. */
	for (; open_count && open_calls[open_count - 1] < sp; open_count--)
		if (!is_in_thunk(pc))
			count(REF_RSB_ENTRIES);
	if (last_was_jump && pc != last_pc + 2)
		count(REF_TAKEN_BRANCHES);
	last_was_jump = false;
	code_note_run(pc);
	if (!is_trap_call((const uint8_t *)pc)) {
		note_instruction(pc, sp);
		return false;
	}
	registers[REG_RIP] += TRAP_CALL_SIZE;
	processor_trapped(registers);
	return true;
}

void processor_stepped(greg_t *registers)
{
	while (step(registers))
		;
}
