/*
 * Put before every kernel file. The runner carries out privileged instructions when they fault, so
 * the kernel's files are compiled as they are. The assembler macros below deal with the rest.
 */
#ifdef __ASSEMBLER__
#define IBPBSIM_MACRO(...) .macro __VA_ARGS__; .endm
#else
#define IBPBSIM_MACRO(...) asm(".macro " #__VA_ARGS__ "; .endm");
#endif

/* clang-format off */
/*
 * "call *runner_trap" hands the instruction after it to the runner. Some of these would not fault:
 * CPUID would describe the reviewer's own machine. The others are so frequent that a signal for
 * each would take most of a review's time.
 */
#define IBPBSIM_TRAP(name, ...) IBPBSIM_MACRO(name operands:vararg; \
	.byte 0xff, 0x14, 0x25; .long runner_trap; .byte __VA_ARGS__)
IBPBSIM_TRAP(cpuid, 0x0f, 0xa2)
IBPBSIM_TRAP(verw, 0x0f, 0x00, 0xe8)
IBPBSIM_TRAP(iretq, 0x48, 0xcf)
IBPBSIM_TRAP(sysretq, 0x48, 0x0f, 0x07)
IBPBSIM_TRAP(wrmsr, 0x0f, 0x30)
IBPBSIM_TRAP(rdmsr, 0x0f, 0x32)
IBPBSIM_TRAP(cli, 0xfa)
IBPBSIM_TRAP(sti, 0xfb)

/* GS always selects the kernel's variables. The others bear on no barrier. */
#define IBPBSIM_IGNORE(name) IBPBSIM_MACRO(name operands:vararg; nop)
IBPBSIM_IGNORE(swapgs)
IBPBSIM_IGNORE(sgdt)
IBPBSIM_IGNORE(sidt)
IBPBSIM_IGNORE(sldt)
IBPBSIM_IGNORE(str)
IBPBSIM_IGNORE(clgi)
IBPBSIM_IGNORE(stgi)

/* The VMCS keeps nothing. All its fields read 0 but the exit reason, which is a triple fault. */
IBPBSIM_MACRO(vmwrite operands:vararg; test %rsp, %rsp)
IBPBSIM_MACRO(vmread field, to:vararg; cmpq $0x4402, \field; movq $0, \to; jne .Lread\@;
	movq $2, \to; .Lread\@: test %rsp, %rsp)

/* Time stands still, so that no state depends on it. */
IBPBSIM_MACRO(rdtsc; mov $0, %eax; mov $0, %edx)
/* clang-format on */

/* Lines are counted in noinstr functions too. */
#define __no_profile_instrument_function__ __unused__
