/*
 * The runner carries out privileged instructions when they fault, so the kernel's files are
 * compiled as they are. These macros take the place of the instructions for which that will not do.
 */

/*
 * "call *runner_trap" hands the instruction after it to the runner. Some of these would not fault:
 * CPUID would describe the reviewer's own machine. The others are so frequent that a signal for
 * each would take most of a review's time.
 */
.macro ibpbsim_trap name, bytes:vararg
	.macro \name operands:vararg
		.byte 0xff, 0x14, 0x25
		.long runner_trap
		.byte \bytes
	.endm
.endm
ibpbsim_trap cpuid, 0x0f, 0xa2
ibpbsim_trap verw, 0x0f, 0x00, 0xe8
ibpbsim_trap iretq, 0x48, 0xcf
ibpbsim_trap sysretq, 0x48, 0x0f, 0x07
ibpbsim_trap wrmsr, 0x0f, 0x30
ibpbsim_trap rdmsr, 0x0f, 0x32
ibpbsim_trap cli, 0xfa
ibpbsim_trap sti, 0xfb

/* GS always selects the kernel's variables. The others bear on no barrier. */
.irp name, swapgs, sgdt, sidt, sldt, str, clgi, stgi
	.macro \name operands:vararg
		nop
	.endm
.endr

/* The VMCS keeps nothing. All its fields read 0 but the exit reason, which is a triple fault. */
.macro vmwrite operands:vararg
	test %rsp, %rsp
.endm

.macro vmread field, to:vararg
	cmpq $0x4402, \field
	movq $0, \to
	jne .Libpbsim_read\@
	movq $2, \to
.Libpbsim_read\@:
	test %rsp, %rsp
.endm

/* Time stands still, so that no state depends on it. */
.macro rdtsc
	mov $0, %eax
	mov $0, %edx
.endm
