/*
 * The shim stands in for the parts of Linux around the files under test, and calls those files in
 * the order in which Linux does. It is compiled against the tree's own headers. This file is what
 * its parts know of each other.
 */
#pragma once

#include <linux/sched.h>
#include <linux/types.h>

#include "have.h"
#include "services.h"

/* For objects that belong to a snapshot, but are no part of the kernel's global variables. */
#define SAVED_APART __section(".ref_objects") __aligned(64)

/* For what outlasts boots and snapshots, or does not matter between steps. */
#define UNSAVED __section(".bss.unsaved") __aligned(64)

/* Defines the kernel's function `name`, whatever prototype this version of the kernel gives it. */
#define STAND_IN(type, name, ...)                     \
	type stand_in_##name(__VA_ARGS__) asm(#name); \
	type stand_in_##name(__VA_ARGS__)

/* Declares a function or variable that is static, or that some kernels lack. It may be NULL. */
#define IF_PRESENT(name) asm(#name) __weak

#ifdef HAVE_PCPU_HOT
#define HOT(name) pcpu_hot.name
#define TOP_OF_STACK pcpu_hot.top_of_stack
#define PREEMPTION_COUNT pcpu_hot.preempt_count
#else
#define HOT(name) name
#define TOP_OF_STACK cpu_current_top_of_stack
#define PREEMPTION_COUNT __preempt_count
#endif

/* shim_kernel.c */
extern bool shim_is_alone; /* during a request, in which there is no second CPU */
void shim_on_cpu(unsigned int cpu, void (*function)(void *data), void *data);
void shim_jump(void *from, const void *to);
void *shim_allocate(size_t size);

/* shim_boot.c */
extern bool shim_tracks_filters;
void shim_set_smt(bool active);
void shim_cpu_offline(void);
void shim_cpu_online(void);
void shim_suspend(void);

/* shim_patch.c */
void shim_apply_alternatives(void);

/* shim_steps.c */
void shim_make_idle_tasks(void);

/* shim_entry.c. Runs `body` between a real entry and a real return, or whichever is asked for. */
void shim_through_kernel(enum ref_entry entry, bool returns, bool is_stepped, void (*body)(void));
void shim_prepare_stacks(void);

/* shim_idle.c */
void shim_list_idle_states(struct ref_started *started);
void shim_idle(uint32_t index);

/* shim_kvm.c */
void shim_start_kvm(void);
void shim_kvm_act(const struct ref_action *action);
void shim_kvm_answer(const struct ref_request *request);

/* shim_jit.c */
bool shim_jit_flushes(void);
int32_t shim_jit_load(uint32_t slot, bool classic, uint32_t size);
void shim_jit_free(uint32_t slot);
