/* The parts of the shim, as they know each other. */
#pragma once

#include <linux/types.h>

#include "protocol.h"

/* For objects that are no part of the kernel's global data, and are not saved with it. */
#define SAVED_APART __section(".ref_objects") __aligned(64)

/* shim.c */
extern uint64_t per_cpu_start[], per_cpu_end[];

/* Gives a second CPU variables, a copy of this one's, until the step ends. Returns its number. */
unsigned int shim_add_cpu(void);

/* shim_idle.c */
void shim_start_idle_driver(struct ref_choices *choices);
void shim_idle(uint32_t index);

/* shim_entry.c */
void shim_note_selections(struct ref_choices *choices);
void shim_kernel_entry(void);
void shim_user_return(void);
void shim_jit_flush(void);

/* shim_kvm.c */
void shim_vcpu_load(uint32_t past);
void shim_run_guest(uint32_t spec_ctrl);
