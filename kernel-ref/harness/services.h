/* What the runner and the shim do for each other. Like protocol.h, this includes nothing. */
#pragma once

#include "protocol.h"

/* The second CPU's variables lie this far above the first one's. */
#define REF_CPU_DISTANCE (1ULL << 40)

/* Each mm's ctx_id is this plus its number, so that a copy of it can be recognised. */
#define REF_CTX_ID_BASE 0x1b9b00000000ULL

struct ref_memory {
	const void *start;
	uint64_t size;
};

/* Where the objects are that requests are about. */
struct ref_layout {
	struct ref_memory tasks; /* an array of REF_TASKS */
	struct ref_memory mms;	 /* an array of REF_MMS */
	const void *init_mm;
	const void *loaded_mm;	 /* cpu_tlbstate.loaded_mm */
	struct ref_memory asids; /* and .ctxs, which name the loaded mm too */
};

/* The shim. */
extern const struct ref_layout ref_layout;
void ref_select(const struct ref_boot *boot);
void ref_start(struct ref_started *started);
void ref_act(const struct ref_action *action, struct ref_effect *effect);
void ref_answer(const struct ref_request *request, struct ref_answer *answer);
uint64_t ref_spec_ctrl_cache(void);

/* Where a VMX guest comes back to. */
extern const void *const ref_host_rip;

/* The runner. This returns when `function` does, halts, reaches user mode or calls the next. */
void runner_call(void (*function)(void));
void runner_leave(void) __attribute__((noreturn));

/* For the rest of the step, MWAIT counts as a halt. */
void runner_expect_halt(void);

void runner_use_cpu(uint32_t cpu);
void runner_join_siblings(void);

/* As after a loss of power. EFER is the boot CPU's, as the real-mode trampoline leaves it. */
void runner_reset_cpu(void);
void runner_repair_segments(void);

void runner_mark(enum ref_mark mark);
void runner_forget_counts(void);

/* While muted, writes to MSRs have no effect. */
void runner_mute(int mutes);

/* Does nothing unless the step was asked to be single-stepped. */
void runner_step(int on);

/* What the next guest writes to SPEC_CTRL, or REF_AS_HOST. */
void runner_guest_writes(uint32_t value);

/* Changes the kernel's code until the next boot. */
void runner_poke(void *address, const void *bytes, uint64_t size);

/* From now on, running the code at `site` counts as running that at `replacement`. */
void runner_note_replacement(const void *site, const void *replacement);

int runner_format(char *buffer, uint64_t size, const char *format, __builtin_va_list arguments);
