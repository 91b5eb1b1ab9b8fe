/*
 * Put before every kernel file. CPUID needs no privilege, and would describe the reviewer's own
 * machine. With a LOCK prefix it faults like the other instructions that the runner carries out.
 */
#ifndef __ASSEMBLY__
asm(".macro cpuid\n.byte 0xf0, 0x0f, 0xa2\n.endm");
#endif
