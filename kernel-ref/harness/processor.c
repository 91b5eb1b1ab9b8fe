#include "processor.h"

#include <asm/prctl.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	MSR_SPEC_CTRL = 0x48,
	MSR_PRED_CMD = 0x49,
	MSR_PKG_CST_CONFIG_CONTROL = 0xe2,
	PRED_CMD_IBPB = 1,
	NO_PACKAGE_LIMIT = 7,
};

enum flag {
	FLAG_CARRY = 1 << 0,
	FLAG_ZERO = 1 << 6,
	FLAG_TRAP = 1 << 8,
};

static struct ref_moment now;
static struct ref_moment paused;
static bool has_paused;
static bool stepping;
static int32_t open_calls;
static sigjmp_buf *after_halt;

static struct ref_moment moment(void)
{
	now.msr = (uint8_t)*ref_spec_ctrl_msr();
	now.cache = (uint8_t)ref_spec_ctrl_cache();
	return now;
}

void processor_begin(void)
{
	now = paused = (struct ref_moment){ 0 };
	has_paused = false;
	open_calls = 0;
}

bool processor_end(struct ref_reply *reply)
{
	reply->pause = paused;
	reply->end = moment();
	reply->rsb_entries = (uint8_t)(open_calls < UINT8_MAX ? open_calls : UINT8_MAX);
	return has_paused;
}

static void note_pause(void)
{
	paused = moment();
	has_paused = true;
}

void runner_forget_counts(void)
{
	processor_begin();
}

void runner_until_halt(void (*function)(void))
{
	static sigjmp_buf place;

	after_halt = &place;
	if (!sigsetjmp(place, true))
		function();
	after_halt = NULL;
}

/* The pushes keep clear of the red zone. */
static void set_flags(uint64_t set, uint64_t clear)
{
	__asm__ volatile("sub $128, %%rsp; pushfq; or %0, (%%rsp); and %1, (%%rsp); popfq;"
			 "add $128, %%rsp"
			 :
			 : "r"(set), "r"(~clear)
			 : "cc", "memory");
}

void runner_count_calls(void (*function)(void))
{
	stepping = true;
	set_flags(FLAG_TRAP, 0);
	function();
	set_flags(0, FLAG_TRAP);
	stepping = false;
}

void runner_set_gs(uint64_t base)
{
	if (syscall(SYS_arch_prctl, ARCH_SET_GS, base) != 0)
		abort();
}

static bool is_rex(uint8_t byte)
{
	return (byte & 0xf0) == 0x40;
}

bool processor_stepped(const greg_t *registers)
{
	enum {
		CALL = 0xe8,
		RET = 0xc3,
		GROUP_5 = 0xff,
		INDIRECT_CALL = 2
	};
	const uint8_t *code = (const uint8_t *)registers[REG_RIP];

	if (!stepping)
		return false;
	code += is_rex(*code);
	open_calls += *code == CALL || (*code == GROUP_5 && (code[1] >> 3 & 7) == INDIRECT_CALL);
	open_calls -= *code == RET;
	return true;
}

static void access_msr(greg_t *registers, bool writes)
{
	const uint32_t msr = (uint32_t)registers[REG_RCX];

	if (!writes) {
		/* Under a limit, intel_idle would shorten the figures of Skylake-X's C6. */
		registers[REG_RAX] = msr == MSR_PKG_CST_CONFIG_CONTROL ? NO_PACKAGE_LIMIT : 0;
		registers[REG_RDX] = 0;
		if (msr == MSR_SPEC_CTRL)
			registers[REG_RAX] = (uint32_t)*ref_spec_ctrl_msr();
	} else if (msr == MSR_SPEC_CTRL) {
		*ref_spec_ctrl_msr() = (uint32_t)registers[REG_RAX];
		now.spec_ctrl_writes++;
	} else if (msr == MSR_PRED_CMD && (registers[REG_RAX] & PRED_CMD_IBPB)) {
		now.barriers++;
	}
}

/* MWAIT can wake on a masked interrupt, and every C-state has sub-states. All else is 0. */
static void identify(greg_t *registers)
{
	enum {
		MWAIT_LEAF = 5,
		WAKES_ON_MASKED = 3,
		TWO_SUBSTATES_EACH = 0x22222220
	};
	const bool mwait = (uint32_t)registers[REG_RAX] == MWAIT_LEAF;

	registers[REG_RAX] = registers[REG_RBX] = 0;
	registers[REG_RCX] = mwait ? WAKES_ON_MASKED : 0;
	registers[REG_RDX] = mwait ? TWO_SUBSTATES_EACH : 0;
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

/* These three return the next instruction, or NULL. A guest exits before it has done anything. */
static const uint8_t *emulate_group_7(const uint8_t *code)
{
	enum {
		VMLAUNCH = 0xc2,
		VMRESUME = 0xc3,
		MONITOR = 0xc8,
		MWAIT = 0xc9,
		VMRUN = 0xd8,
		VMLOAD = 0xda,
		VMSAVE = 0xdb
	};

	switch (*code) {
	case VMLAUNCH:
	case VMRESUME:
		note_pause();
		return ref_host_rip;
	case MWAIT:
	case VMRUN:
		note_pause();
		return code + 1;
	case MONITOR:
	case VMLOAD:
	case VMSAVE:
		return code + 1;
	default:
		return NULL;
	}
}

static const uint8_t *emulate_escaped(greg_t *registers, const uint8_t *code, uint8_t rex)
{
	enum {
		GROUP_7 = 0x01,
		FROM_CR = 0x20,
		TO_CR = 0x22,
		WRMSR = 0x30,
		RDMSR = 0x32,
		VMWRITE = 0x79,
		CPUID = 0xa2,
		GROUP_9 = 0xc7,
		VMPTRLD_OR_VMCLEAR = 6
	};
	static const int by_encoding[] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
					   REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
					   REG_R12, REG_R13, REG_R14, REG_R15 };

	switch (*code) {
	case GROUP_7:
		return emulate_group_7(code + 1);
	case FROM_CR:
		registers[by_encoding[(code[1] & 7) | (rex & 1) << 3]] = 0;
		return code + 2;
	case TO_CR:
		return code + 2;
	case WRMSR:
	case RDMSR:
		access_msr(registers, *code == WRMSR);
		return code + 1;
	case CPUID:
		identify(registers);
		return code + 1;
	case GROUP_9:
	case VMWRITE:
		if (*code == GROUP_9 && (code[1] >> 3 & 7) != VMPTRLD_OR_VMCLEAR)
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
		ESCAPE = 0x0f,
		OPERAND_SIZE = 0x66,
		LOCK = 0xf0, /* see traps.h */
		HLT = 0xf4,
		CLI = 0xfa,
		STI = 0xfb
	};

	code += *code == OPERAND_SIZE || *code == LOCK;

	const uint8_t rex = is_rex(*code) ? *code++ : 0;

	switch (*code) {
	case ESCAPE:
		return emulate_escaped(registers, code + 1, rex);
	case CLI:
	case STI:
		now.interrupts_on = *code == STI;
		return code + 1;
	case HLT:
		note_pause();
		if (after_halt)
			siglongjmp(*after_halt, 1);
		return code + 1;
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
	processor_stepped(registers);
	return true;
}
