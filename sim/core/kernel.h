/* A booted kernel, as the engine sees it: something that answers steps. */
#pragma once

#include <stddef.h>

#include "sim/core/step.h"

/* Which of intel_idle's tables a CPU gets. */
enum idle_table {
	IDLE_TABLE_NONE, /* another driver, or a table that is not modelled */
	IDLE_TABLE_SKYLAKE,
	IDLE_TABLE_SKYLAKE_X,
	IDLE_TABLE_ICELAKE_X,
	IDLE_TABLE_COUNT,
};

/* The features of a CPU that bear on the choice of mitigations. */
struct hardware {
	bool intel;
	bool ibpb;
	bool stibp;
	bool stibp_always_on; /* AMD_STIBP_ALWAYS_ON */
	bool ibrs;
	bool eibrs; /* Intel's enhanced IBRS or AMD's AutoIBRS */
	bool ssbd;
	bool ssbd_in_spec_ctrl;
	bool retbleed;
	bool smt;
	bool smt_possible; /* the kernel has shown so, even if no siblings are known */
	bool pbrsb;	   /* eIBRS leaves one RSB entry to the guest */
	bool srso;
	bool vmscape;
	bool v_spec_ctrl;    /* AMD: the CPU swaps SPEC_CTRL at VM entry and exit */
	bool ibpb_no_ret;    /* AMD: an IBPB leaves the RSB as it is */
	bool ibrs_same_mode; /* AMD: IBRS also keeps a guest's own guests apart */
	bool srso_no_microcode;
	bool srso_user_kernel_no; /* SRSO reaches the kernel only from a guest */
	bool bp_spec_reduce;	  /* which the CPU can prevent without a barrier */
	bool btb_isolation;	  /* or which does not arise at all */
	/*
	 * These decide no barrier, but whether a boot option turns SMT off, or what else it costs.
	 */
	bool meltdown;
	bool l1tf;
	bool mds;
	bool taa;
	bool mmio;
	bool bhi;
	bool its;
	enum idle_table idle_table;
};

/* A number for each mm, for real kernel code: it keeps state in them, which no model does. */
struct mm_records {
	uint16_t *items;
	uint32_t count; /* all beyond are 0 */
};

/* The address spaces around a step. Real kernel code decides for itself what to load. */
struct scene {
	ibpb_mm loaded_before;
	ibpb_mm loaded_after;
	ibpb_mm subject_before;
	ibpb_mm outgoing_before;
};

/* What a kernel keeps for a CPU, besides what a policy can see. */
struct host_cpu {
	uint32_t vcpu;	  /* whose VMCS or VMCB is current, or 0 */
	uint8_t msr;	  /* SPEC_CTRL, while msr_differs */
	uint8_t saved;	  /* the cached value, during an idle stay that clears it */
	bool msr_differs; /* from the cache: in user mode, a guest, idle or offline */
	bool ibpb_exit_to_user;
};

enum {
	MAX_PACKS = 255,
	NO_PACK = MAX_PACKS
};

/* The BPF JIT's memory. */
struct jit_heap {
	struct pack {
		uint32_t chunks_used; /* 0 if the pack is released */
		uint32_t age;	      /* its place in the kernel's list */
		bool dirty;
	} packs[MAX_PACKS];
	uint32_t count; /* all from here on are released */
	uint32_t packs_made;
	bool flushes; /* the last allocation has asked for an IBPB on every CPU */
};

/* What a step may bring about, besides one barrier and SPEC_CTRL writes. */
enum extra {
	EXTRA_RSB_FILL,
	EXTRA_RSB_CALL, /* the one-call sequence against PBRSB */
	EXTRA_IPI,
	EXTRA_LATE_INTERRUPTS, /* an idle stay with interrupts off, only for ibrs_off */
	EXTRA_STALE_CACHE,     /* one in which x86_spec_ctrl_current is not the MSR's value */
	EXTRA_BARRIER,	       /* a second one */
	EXTRA_COUNT,
};

/* One step's question to one kernel, and the answer. */
struct exchange {
	struct ibpb_call call;
	struct ibpb_thread *outgoing; /* the task that ran before the step */
	bool loads_mm;		      /* the step reaches the switch hook */
	uint16_t switch_case;	      /* stands for `call`, after a switch that was looked up */
	uint8_t spec_ctrl_writes;
	uint8_t extras[EXTRA_COUNT];
	int32_t result;	 /* of a prctl */
	bool smt_lapsed; /* hotplug has left no core with two threads online */
	struct host_cpu *host;
	struct jit_heap *jit;
	uint32_t row;
	const struct scene *scene;
	struct mm_records mm_records;
};

/* The thread flags that SPEC_CTRL depends on. */
enum {
	SPEC_CTRL_TIFS = IBPB_SPEC_IB | IBPB_SSBD
};

struct idle_state {
	const char *name;
	uint32_t exit_us;
	uint32_t residency_us; /* the shortest stay that is worth it */
	bool drops_mm;
	bool clears_ibrs;
	bool late_interrupts; /* it would be entered with interrupts on, but for ibrs_off */
};

enum {
	MAX_IDLE_STATES = 8
};

struct idle_rules {
	struct idle_state states[MAX_IDLE_STATES];
	uint32_t count;
	bool keeps_cache; /* x86_spec_ctrl_current follows the MSR */
	bool clears_offline;
};

/* What is done about the RSB at a VM exit. */
enum exit_rsb {
	EXIT_RSB_NONE,
	EXIT_RSB_CALL,
	EXIT_RSB_FILL,
	EXIT_RSB_WRMSR, /* as proposed: always write SPEC_CTRL */
};

struct kvm_rules {
	bool vmx;
	bool swaps_spec_ctrl; /* in software */
	bool needs_user_mode; /* spectre_v2_user=off removes every barrier but those at VM exit */
	bool load_barrier;
	bool forgets_migrants;	  /* a vCPU that has run elsewhere counts as another */
	bool nested_barrier;	  /* at each exit from a guest's guest to that guest */
	bool user_return_barrier; /* against VMSCAPE */
	uint8_t exit_barriers;
	enum exit_rsb exit_rsb;
};

/* The commits of the series that flushes at JIT allocation. Linux 6.1 and 6.12 have all six. */
enum bpf_stage {
	BPF_NEVER = 1,
	BPF_ALWAYS,
	BPF_CLASSIC,
	BPF_DIRTY,
	BPF_PREFER_CLEAN,
	BPF_STEER_EBPF,
};

/*
 * What step() makes of a switch, worked out at boot for every case. A call for each row and switch
 * would take a third of a replay's time.
 */
struct switch_case {
	uint8_t last_bits;
	uint8_t spec_ctrl;
	bool barrier;
	bool writes; /* if that changes SPEC_CTRL */
};

enum {
	TOKEN_BITS = IBPB_SPEC_IB | IBPB_SPEC_L1D_FLUSH,
	TABULATED_STOCK_TIFS = TOKEN_BITS | IBPB_SSBD,
	TABULATED_TIFS = TABULATED_STOCK_TIFS | 3 * IBPB_FIRST_OWN_FLAG,
	TIF_CASES = 32,
	SWITCH_CASES = 2 * (TOKEN_BITS + 1) * 2 * TIF_CASES,
};

/* `same_mm` says whether the token names the incoming task's. */
static inline size_t switch_case_index(bool loads, bool same_mm, size_t last_bits, size_t tif)
{
	const size_t own = tif / IBPB_FIRST_OWN_FLAG * (TABULATED_STOCK_TIFS + 1);

	return (((tif & TABULATED_STOCK_TIFS) + own) * (TOKEN_BITS + 1) + last_bits) * 4 +
	       2 * (size_t)loads + same_mm;
}

/* Mitigations that a kernel may switch on, and whose cost is not modelled. */
enum side_cost {
	SIDE_RETPOLINES,
	SIDE_RETURN_THUNKS,
	SIDE_HISTORY_CLEARING,
	SIDE_PAGE_TABLE_ISOLATION,
	SIDE_BUFFER_CLEARING,
	SIDE_COSTS,
};

extern const char *const side_cost_names[SIDE_COSTS];

/* Names those in a set of bits, as in "retpolines and return thunks". The caller frees it. */
char *side_costs_text(uint32_t set);

/* The files in /sys/devices/system/cpu/vulnerabilities whose lines show what the model chooses. */
enum modelled_flaw {
	FLAW_SPECTRE_V2,
	FLAW_STORE_BYPASS,
	FLAW_RETBLEED,
	FLAW_SRSO,
	FLAW_VMSCAPE,
	MODELLED_FLAWS,
};

struct kernel {
	const struct ibpb_policy *policy;
	struct ibpb_config config;
	uint8_t spec_ctrl_by_tif[2][SPEC_CTRL_TIFS + 1]; /* first by smt_lapsed */
	bool siblings_isolated; /* by Intel's eIBRS, or because SMT is off */
	bool entry_barrier;	/* booted to issue an IBPB at every kernel entry */
	bool has_spec_ctrl;
	bool retpolines;
	bool rsb_at_switch;
	uint32_t fills_after; /* a bit for each enum cause whose barrier is followed by an RSB fill
			       */
	uint32_t side_costs;  /* a bit for each enum side_cost */
	enum bpf_stage bpf_stage;
	struct idle_rules idle;
	struct kvm_rules kvm;
	bool is_minimal; /* its barriers between tasks are the floor's, under some threat model */
	/* They hold for linux_step(), while SMT has not lapsed and no flag update is pending. */
	bool has_switch_cases;
	struct switch_case switch_cases[SWITCH_CASES];
	const char *switch_reasons[SWITCH_CASES]; /* apart, so that the cases stay in the cache */
	void *data;				  /* for step() */
	void (*step)(const struct kernel *kernel, const struct step *step,
		     struct exchange *exchange);
	/*
	 * Optional. The address of a freed mm, which exchange->call.cpu still names, is about to be
	 * used again. This drops whatever names it by a ctx_id, since those are never reused.
	 */
	void (*forget_mm)(const struct kernel *kernel, struct exchange *exchange, ibpb_mm mm);
};

/* What it has chosen at boot, as one line for people. The caller frees it. */
char *kernel_text(const struct kernel *kernel);

/* Whether two boots of one version have come to the same choices, side costs apart. */
bool kernels_choose_alike(const struct kernel *one, const struct kernel *other);

/* SPEC_CTRL as the hardware has it. */
static inline uint32_t spec_ctrl_msr(const struct ibpb_cpu *cpu, const struct host_cpu *host)
{
	return host->msr_differs ? host->msr : cpu->spec_ctrl;
}

static inline bool scope_is_opt_in(enum ibpb_scope scope)
{
	return scope == IBPB_SCOPE_PRCTL || scope == IBPB_SCOPE_SECCOMP;
}

static inline bool seccomp_flags_tasks(const struct ibpb_config *config)
{
	return config->ibpb == IBPB_SCOPE_SECCOMP || config->stibp == IBPB_SCOPE_SECCOMP;
}

/* Whether PR_SPEC_INDIRECT_BRANCH has any effect. */
static inline bool ib_is_controllable(const struct ibpb_config *config)
{
	return scope_is_opt_in(config->ibpb) || scope_is_opt_in(config->stibp);
}
