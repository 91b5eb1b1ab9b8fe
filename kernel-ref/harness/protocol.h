/*
 * Between ibpbsim, the runner, and the shim that the runner calls. The shim is compiled against
 * a kernel's headers, so this file includes none: the includer provides uint8_t and its kin.
 *
 * The runner keeps no state of a search. A request names all that a step may read, and the reply
 * all that it has left behind, so that equal requests need to be run only once.
 */
#pragma once

enum ref_op {
	REF_SWITCH,
	REF_RELOAD_MM, /* the subject passes the switch hook, from init_mm */
	REF_DROP,
	REF_FORK,
	REF_EXEC,
	REF_NEW_IMAGE,
	REF_EXIT,
	REF_PRCTL_SET,
	REF_PRCTL_GET,
	REF_SECCOMP, /* `value` is true if the install mitigates */
	REF_UPDATE_SPEC_CTRL,
	REF_BARRIER, /* calls the kernel's barrier, to prove that it can be seen */
	REF_SET_SMT, /* `value` is true if some core has two threads online */
	REF_CPU_START,
	REF_KERNEL_ENTRY,
	REF_USER_RETURN,
	REF_VCPU_LOAD, /* `value` holds enum ref_vcpu_past */
	REF_JIT_FLUSH,
	/* Each of these must reach a pause. */
	REF_CPU_OFFLINE,
	REF_IDLE,  /* a whole stay in the state `value` */
	REF_GUEST, /* entry and exit; `value` is the guest's SPEC_CTRL, or REF_AS_HOST */
};

#define REF_AS_HOST 0xffffffffU

/* The loads that have come before a vCPU's. */
enum ref_vcpu_past {
	REF_WAS_HERE = 1 << 0,	 /* it was the last on this CPU */
	REF_OTHER_HERE = 1 << 1, /* another was */
	REF_MIGRATED = 1 << 2,	 /* its own last load was on another CPU */
};

enum ref_feature {
	REF_INTEL = 1 << 0,
	REF_IBPB = 1 << 1,
	REF_STIBP = 1 << 2,
	REF_STIBP_ALWAYS_ON = 1 << 3,
	REF_IBRS = 1 << 4,
	REF_EIBRS = 1 << 5,
	REF_SSBD = 1 << 6,
	REF_RETBLEED = 1 << 7,
	REF_SMT = 1 << 8,
	REF_SSBD_IN_SPEC_CTRL = 1 << 9,
	REF_PBRSB = 1 << 10,
	REF_SRSO = 1 << 11,
	REF_VMSCAPE = 1 << 12,
	REF_V_SPEC_CTRL = 1 << 13,
	REF_SKYLAKE = 1 << 14,
	REF_SKYLAKE_X = 1 << 15,
	REF_ICELAKE_X = 1 << 16,
	REF_TRACK_FILTERS = 1 << 17, /* an install sets task->seccomp.mode */
};

enum {
	REF_RUNNING, /* the task that runs before the step */
	REF_OTHER,   /* the subject, if that is another */
	REF_TASKS,
};

/* The mms of a request are numbered from 1 as they occur; 0 is none. */
enum {
	REF_MMS = 8
};

/* CONFIG_NR_CPUS */
enum {
	REF_CPUS = 64
};

/* A kernel that needs more is taken to have endless state. */
enum {
	REF_BLOBS = 4096
};

/* A blob is the set of words in which some memory differs from its state after boot. 0 is empty. */
struct ref_state {
	uint16_t cpu_blob;
	uint16_t global_blob;
	uint16_t task_blobs[REF_TASKS];
	uint16_t mm_blobs[REF_MMS];
	uint8_t held_mms[2]; /* that the CPU's blob refers to: the token's, and one more */
	uint8_t token_bits;
	uint8_t loaded_mm;
};

struct ref_request {
	struct ref_state state;
	uint32_t which; /* 3 is PR_SPEC_IBPB_MODE, whatever number the tree gives it */
	uint32_t value;
	uint8_t op; /* enum ref_op */
	uint8_t cpu;
	uint8_t subject;
	uint8_t task_mms[REF_TASKS];
	uint8_t new_mm; /* of an exec */
	uint8_t loaded_after;
	uint8_t unused[5];
};

enum ref_status {
	REF_OK,
	REF_FAULT,	   /* at `address`, by the code at `pc` */
	REF_TIMEOUT,	   /* in the code at `pc` */
	REF_STRAY_POINTER, /* the word at `address` refers to a task or mm that cannot be followed
			    */
	REF_ENDLESS,	   /* the word at `address` takes ever new values */
	REF_NO_PAUSE,
};

/* Bits of ref_reply.tifs. They equal those of enum ibpb_flag. */
enum {
	REF_TIF_SPEC_IB = 1 << 0,
	REF_TIF_SSBD = 1 << 2,
	REF_TIF_FORCE_UPDATE = 1 << 6
};

/* A moment in a step. The counts run from the step's start. */
struct ref_moment {
	uint8_t barriers;
	uint8_t spec_ctrl_writes;
	uint8_t msr;   /* SPEC_CTRL */
	uint8_t cache; /* x86_spec_ctrl_current */
	uint8_t interrupts_on;
};

struct ref_reply {
	uint64_t address;
	uint64_t pc;
	struct ref_state state;
	int32_t result;
	uint8_t status;	   /* enum ref_status */
	uint8_t spec_ctrl; /* that user code runs with */
	uint8_t tifs[REF_TASKS];
	struct ref_moment pause; /* at MWAIT or HLT, or in the guest */
	struct ref_moment end;
	uint8_t rsb_entries; /* CALLs without a RET, around a guest */
	uint8_t unused;
};

enum {
	REF_IDLE_STATES = 16
};

/* What the kernel has chosen at boot. It follows the boot's reply. */
struct ref_choices {
	struct ref_idle_state {
		char name[16];
		uint32_t exit_us;
		uint32_t residency_us;
		uint32_t drops_mm;
	} idle_states[REF_IDLE_STATES]; /* after polling */
	uint8_t idle_count;
	uint8_t rsb_at_switch;
	uint8_t entry_barrier;
	uint8_t jit_flush;
};

/* Each symbol that nothing defines gets an unmapped page of its own, from here up. */
enum {
	REF_MISSING_BASE = 0x70000000,
	REF_PAGE = 4096
};

/* Each mm's ctx_id is this plus its number, so that a copy of it can be recognised. */
#define REF_CTX_ID_BASE 0x1b9b00000000ULL

struct ref_memory {
	uint64_t *start;
	uint64_t words;
};

struct ref_layout {
	struct ref_memory per_cpu;
	struct ref_memory globals;
	struct ref_memory tasks[REF_TASKS];
	struct ref_memory mms[REF_MMS];
	const void *init_mm;
	const void *loaded_mm; /* cpu_tlbstate.loaded_mm */
	const void *asids;     /* and .ctxs, which name the loaded mm too */
	uint64_t asids_size;
};

/* The shim. */
void ref_boot(uint32_t features, const char *cmdline, struct ref_layout *layout,
	      struct ref_choices *choices);
void ref_step(const struct ref_request *request, struct ref_reply *reply);

/* SPEC_CTRL is one of the CPU's variables, so that it is saved with the rest. */
uint64_t *ref_spec_ctrl_msr(void);
uint64_t ref_spec_ctrl_cache(void);

/* Where a VMX guest comes back to. */
extern const void *const ref_host_rip;

/* What the runner does for the shim. */
void runner_until_halt(void (*function)(void));
void runner_count_calls(void (*function)(void));
void runner_set_gs(uint64_t base);
void runner_forget_counts(void);
