/* What CPUID says, and the MSRs of the two CPUs. */
#pragma once

#include <ucontext.h>

#include "memory.h"

enum {
	MSR_SPEC_CTRL = 0x48,
	MSR_PRED_CMD = 0x49,
	MSR_FLUSH_CMD = 0x10b,
};

#define MSR_FS_BASE UINT32_C(0xc0000100) /* too large for an enum */

/* At a boot. */
void registers_describe(const struct ref_processor *described);

uint32_t registers_cpu(void);
void registers_cpuid(greg_t *registers);
uint64_t msr_read(uint32_t msr);
void msr_write(uint32_t msr, uint64_t value);
struct ref_controls registers_controls(uint32_t cpu);
