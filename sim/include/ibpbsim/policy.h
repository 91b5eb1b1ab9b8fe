/*
 * The interface between ibpbsim and a barrier policy, built in or plugged in.
 *
 * A policy is Linux with some functions replaced. Each hook of struct ibpb_policy stands for
 * one of them, and a hook left NULL keeps Linux's rule.
 *
 * A hook keeps state only in the records that struct ibpb_call points to, never in static
 * variables: the verifier copies, compares and renames those records. For the same reason an
 * address space may be stored only in a field of type ibpb_mm, and only compared for equality.
 * Hooks may be called from several threads at once, each with its own records.
 *
 * Later versions of this header only append, so a compiled plug-in keeps working.
 */
#ifndef IBPBSIM_POLICY_H
#define IBPBSIM_POLICY_H

#include <stdbool.h>
#include <stdint.h>

#define IBPB_POLICY_ABI 2

/* An address space: stands for the address of an mm_struct. */
typedef uint32_t ibpb_mm;
#define IBPB_MM_NONE 0U

/*
 * A set of processes that trust each other, numbered from 1. A process in none is one of its own.
 */
typedef uint32_t ibpb_domain;
#define IBPB_DOMAIN_NONE 0U

/* The arguments of PR_SET_SPECULATION_CTRL, with Linux's values. */
enum ibpb_which {
	IBPB_PR_STORE_BYPASS = 0,
	IBPB_PR_INDIRECT_BRANCH = 1,
	IBPB_PR_L1D_FLUSH = 2,
	IBPB_PR_IBPB_MODE = 3, /* the RFC's; no released kernel has it */
};

enum ibpb_control {
	IBPB_PR_PRCTL = 1,
	IBPB_PR_ENABLE = 2,
	IBPB_PR_DISABLE = 4, /* disables speculation, so turns protection on */
	IBPB_PR_FORCE_DISABLE = 8,
	IBPB_PR_DISABLE_NOEXEC = 16,
};

enum ibpb_mode {
	IBPB_MODE_DEFAULT = 0,
	IBPB_MODE_SANDBOX = 1,
	IBPB_MODE_PROTECT = 2,
};

/* Bits of a thread's pfa and tif, and of a CPU's last_bits. */
enum ibpb_flag {
	IBPB_SPEC_IB = 1 << 0,
	IBPB_SPEC_L1D_FLUSH = 1 << 1,
	IBPB_SSBD = 1 << 2,
	IBPB_SPEC_IB_FORCED = 1 << 3,	 /* pfa only */
	IBPB_SSBD_FORCED = 1 << 4,	 /* pfa only */
	IBPB_SSBD_NOEXEC = 1 << 5,	 /* pfa only */
	IBPB_SPEC_FORCE_UPDATE = 1 << 6, /* tif only: pfa has changed since tif was derived */
	IBPB_FIRST_OWN_FLAG = 1 << 16,	 /* this bit and all above are the policy's own */
};

enum ibpb_spec_ctrl {
	IBPB_SPEC_CTRL_IBRS = 1 << 0,
	IBPB_SPEC_CTRL_STIBP = 1 << 1,
	IBPB_SPEC_CTRL_SSBD = 1 << 2,
};

/* Who gets a mitigation. */
enum ibpb_scope {
	IBPB_SCOPE_NONE,
	IBPB_SCOPE_PRCTL,
	IBPB_SCOPE_SECCOMP,
	IBPB_SCOPE_ALWAYS,
};

/* How the kernel protects itself: the outcome of spectre_v2=. */
enum ibpb_kernel_mode {
	IBPB_KERNEL_OFF,
	IBPB_KERNEL_RETPOLINE,
	IBPB_KERNEL_LFENCE,
	IBPB_KERNEL_IBRS,
	IBPB_KERNEL_EIBRS,
	IBPB_KERNEL_EIBRS_RETPOLINE,
};

/* What a kernel decides at boot, from its version, the CPU and the command line. */
struct ibpb_config {
	enum ibpb_kernel_mode kernel_mode;
	enum ibpb_scope ibpb;
	enum ibpb_scope stibp;
	enum ibpb_scope ssbd;
	bool smt_active;
	bool ssbd_in_spec_ctrl; /* some AMD CPUs keep SSBD in another MSR */
	bool prctl_barrier;	/* DISABLE issues an IBPB at once */
	bool l1d_prctl;		/* the kernel knows PR_SPEC_L1D_FLUSH */
	bool l1d_flush;		/* and was booted with l1d_flush=on */
};

struct ibpb_cpu {
	ibpb_mm last_mm;    /* last_user_mm_ibpb, the token: its mm ... */
	uint32_t last_bits; /* ... and the flags stored with it */
	uint32_t spec_ctrl; /* x86_spec_ctrl_current */
	ibpb_mm own_mm;	    /* for the policy; starts as IBPB_MM_NONE */
	uint32_t own;	    /* for the policy; starts as 0 */
};

/* A child starts with a copy of its parent's record, and exec keeps it. */
struct ibpb_thread {
	uint32_t pfa; /* what the thread has asked for */
	uint32_t tif; /* what the switch code reads */
};

struct ibpb_global {
	uint32_t own; /* for the policy; starts as 0 */
};

/* What has just happened. A policy ignores the values that it does not know. */
enum ibpb_event {
	IBPB_EVENT_SWITCH,  /* to the thread, which may be a kernel thread or idle */
	IBPB_EVENT_FORK,    /* the thread is the new child */
	IBPB_EVENT_EXEC,    /* the thread has a new address space */
	IBPB_EVENT_EXIT,    /* the thread has given up its address space */
	IBPB_EVENT_MM_DROP, /* a lazy CPU has loaded init_mm */
	IBPB_EVENT_REQUEST, /* a speculation prctl or a seccomp install */
};

struct ibpb_call {
	const struct ibpb_config *config;
	struct ibpb_global *global;
	struct ibpb_cpu *cpu;
	struct ibpb_thread *thread;
	ibpb_mm mm;   /* the thread's; IBPB_MM_NONE for a kernel thread */
	bool current; /* false if the thread is not the one that makes the request */

	/* The hook's answer. */
	bool barrier;	    /* set it to issue an IBPB on this CPU */
	const char *reason; /* a string constant that says why, or why not */

	/* Since version 2. */
	ibpb_domain domain; /* the thread's */
};

/* What a prctl hook returns to leave the request to Linux. */
#define IBPB_PASS 1

struct ibpb_policy {
	uint32_t abi; /* IBPB_POLICY_ABI */
	const char *name;
	const char *summary;
	const char *boot_options;	/* NULL means "spectre_v2_user=prctl" */
	const char *own_flag_names[16]; /* for explain: the tif bits from IBPB_FIRST_OWN_FLAG up */

	/* cpu_select_mitigations(): amends what Linux has chosen. */
	void (*boot)(struct ibpb_config *config);

	/*
	 * cond_mitigation(), in conditional mode: the CPU is about to load call->mm for
	 * call->thread. Not called for kernel threads, at exec, or if that mm is loaded already.
	 */
	void (*switch_mm)(struct ibpb_call *call);

	/*
	 * arch_prctl_spec_ctrl_set(), which seccomp calls too. Changes call->thread->pfa and
	 * returns 0, or returns a negative errno or IBPB_PASS.
	 */
	int32_t (*prctl)(struct ibpb_call *call, uint64_t which, uint64_t value);

	/*
	 * speculation_ctrl_update_tif(): returns the policy's own tif bits. Runs at once for a
	 * thread's own request, and otherwise after its next switch. NULL copies the own pfa bits.
	 */
	uint32_t (*own_tif)(uint32_t pfa);

	/* Runs after Linux has handled an event. */
	void (*after)(struct ibpb_call *call, enum ibpb_event event);

	/*
	 * Since version 2: call->thread is about to run in user mode on call->cpu, and something
	 * about it may be new. The hook runs at every switch to a user task, even within one
	 * address space, at exec, after a request, and when the thread's domain changes. A running
	 * thread that TSYNC reaches is interrupted for it. The thread's tif is up to date.
	 *
	 * Unless IBPB is off, it takes the place of switch_mm and of the barrier in the prctl.
	 * cpu->last_mm then stands for a ctx_id, so it never equals a later address space.
	 */
	void (*enter)(struct ibpb_call *call);
};

/* A plug-in defines this one symbol. */
extern const struct ibpb_policy ibpb_plugin;

#endif
