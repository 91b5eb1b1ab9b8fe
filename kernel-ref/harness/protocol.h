/*
 * The messages between ibpbsim and the runner. The shim, which is compiled against a kernel's
 * headers, reads this file too, so it includes none: the includer provides uint8_t and its kin.
 *
 * The runner can be used in two ways after a boot. An action is one step of a whole machine of two
 * CPUs, whose state stays in the runner. A request is a step for the engine, which keeps the state
 * itself: it names all that the step may read, and the reply all that the step has left behind.
 */
#pragma once

/* A message is one of these bytes, then the first structure. The second comes back. */
enum ref_message {
	REF_MESSAGE_SELECT, /* ref_boot, ref_selection: boots as far as the choice of mitigations */
	REF_MESSAGE_START,  /* nothing, ref_started: finishes that boot */
	REF_MESSAGE_VARIABLES, /* nothing, ref_variables: what the selection has written */
	REF_MESSAGE_ACT,       /* ref_action, ref_effect */
	REF_MESSAGE_REQUEST,   /* ref_request, ref_reply */
};

enum ref_op {
	REF_NOTHING,
	REF_SWITCH,
	REF_RELOAD_MM, /* the subject passes the switch hook, from init_mm */
	REF_DROP,
	REF_FORK, /* `value` is true for a thread */
	REF_EXEC,
	REF_NEW_IMAGE,
	REF_EXIT,
	REF_PRCTL_SET,
	REF_PRCTL_GET,
	REF_UPDATE_SPEC_CTRL,
	REF_BARRIER, /* calls the kernel's barrier, to prove that it can be seen */
	REF_NESTED_EXIT,

	/* Only for requests. */
	REF_MITIGATE, /* what an install of a filter does to one thread; `value` is !SPEC_ALLOW */
	REF_SYNC, /* a TSYNC on the other CPU reaches the running thread; `value` holds its flags */
	REF_RETIRE_MM, /* `new_mm` is freed, and the next one at its address has another ctx_id */
	REF_SET_SMT,   /* `value` is true if some core has two threads online */
	REF_CPU_START,
	REF_KERNEL_ENTRY,
	REF_USER_RETURN,
	REF_VCPU_LOAD, /* `value` holds enum ref_vcpu_past */
	REF_JIT_FLUSH,

	/* Only for actions. */
	REF_BEGIN, /* makes task 0, with mm 1, and switches to it */
	REF_WHOLE_EXEC,
	REF_SECCOMP, /* `which` is the operation, and `value` holds its flags */
	REF_INDIRECT_CALL,
	REF_FIRMWARE_CALL,
	REF_CPU_ONLINE,
	REF_SUSPEND,
	REF_VCPU_REPLACE,  /* destroys the vCPU, and makes one at its address; `value`: SEV-ES */
	REF_GUEST_BARRIER, /* KVM emulates the guest's write to PRED_CMD */
	REF_JIT_LOAD,	   /* `which` is true for classic BPF, and `value` is the size */
	REF_JIT_FREE,

	/* Each of these must reach a pause. */
	REF_CPU_OFFLINE,
	REF_IDLE,  /* a whole stay in the state `value` */
	REF_GUEST, /* enters with SPEC_CTRL at `value`; in an action, the guest then writes `which`
		    */
};

/* For a guest's SPEC_CTRL: the host's value at entry, and no write afterwards. */
#define REF_AS_HOST 0xffffffffU

/* The loads that have come before a vCPU's. */
enum ref_vcpu_past {
	REF_WAS_HERE = 1 << 0,	 /* it was the last on this CPU */
	REF_OTHER_HERE = 1 << 1, /* another was */
	REF_MIGRATED = 1 << 2,	 /* its own last load was on another CPU */
};

/* A CPU for the engine is a set of features and bugs, which the kernel is simply told. */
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
	REF_IBPB_NO_RET = 1 << 17,
	REF_IBRS_SAME_MODE = 1 << 18,
	REF_SRSO_MICROCODE = 1 << 19,
	REF_SRSO_USER_KERNEL_NO = 1 << 20,
	REF_BP_SPEC_REDUCE = 1 << 21,
	REF_BTB_ISOLATION = 1 << 22,
	REF_L1TF = 1 << 23,
	REF_MDS = 1 << 24,
	REF_BHI = 1 << 25,
	REF_ITS = 1 << 26,
	REF_TRACK_FILTERS = 1 << 27, /* an install sets task->seccomp.mode */
};

/* A CPU for actions is what CPUID and its MSRs say, from which the kernel works out the rest. */
struct ref_processor {
	uint64_t arch_capabilities;
	uint32_t signature; /* leaf 1, EAX; 0 for a CPU that is given by its features */
	uint32_t leaf_7_edx;
	uint32_t leaf_7_2_edx;
	uint32_t leaf_80000008_ebx;
	uint32_t leaf_8000000a_edx;
	uint32_t leaf_80000021_eax;
	uint32_t leaf_80000021_ecx;
	uint8_t amd;
	uint8_t smt;
	uint8_t in_guest;
	uint8_t tsx;
};

enum {
	REF_CMDLINE_SIZE = 1024,
	REF_CPUS = 2,
	REF_NR_CPUS = 64, /* CONFIG_NR_CPUS */
	REF_TASKS = 8,
	REF_IDLE_TASK = REF_TASKS, /* as a subject: the CPU's own idle task */
	REF_MMS = 16,		   /* they are numbered from 1; 0 is none */
	REF_VCPUS = 2,
	REF_PROGRAMS = 3,
	REF_IDLE_STATES = 16,
};

struct ref_boot {
	struct ref_processor processor;
	uint32_t features; /* enum ref_feature */
	char cmdline[REF_CMDLINE_SIZE];
};

enum ref_status {
	REF_OK,
	REF_FAULT,	   /* at `address`, by the code at `pc` */
	REF_WARNING,	   /* a WARN or BUG at `pc` */
	REF_TIMEOUT,	   /* in the code at `pc` */
	REF_STRAY_POINTER, /* the word at `address` names a task or mm that cannot be followed */
	REF_ENDLESS,	   /* the word at `address` takes ever new values */
	REF_NO_PAUSE,
};

/*
 * Each symbol that nothing defines is a stub: a function that returns 0, or a variable that starts
 * as 0. Stubs are numbered from 1, in the order of the build's list, and each has a slot of memory.
 */
enum {
	REF_STUB_BASE = 0x70000000,
	REF_STUB_SLOT = 0x10000,
	REF_STUBS = 4096,
	REF_STUB_IS_VARIABLE = 0x8000,
	REF_TOPICS = 16, /* the runner tells of each stub once for each topic that reaches it */
	REF_TOPIC_BOOT = 0,
	REF_TOPIC_ENGINE = 1,
};

/* Every answer begins with this. */
struct ref_health {
	uint64_t address;
	uint64_t pc;
	uint16_t new_stubs[15]; /* up to a 0; any more come with the next answers */
	uint16_t status;	/* enum ref_status */
};

enum {
	REF_FEATURE_WORDS = 48
};

struct ref_selection {
	struct ref_health health;
	uint64_t outcome; /* a hash of all that the boot has left in variables and MSRs */
};

struct ref_idle_state {
	char name[16];
	uint32_t exit_us;
	uint32_t residency_us;
	uint32_t drops_mm;
};

struct ref_started {
	struct ref_health health;
	uint64_t paths[REF_TOPICS]; /* a hash of the code that each has stepped through, as it is
				       now */
	uint32_t features[REF_FEATURE_WORDS];		    /* boot_cpu_data.x86_capability */
	struct ref_idle_state idle_states[REF_IDLE_STATES]; /* after polling */
	uint8_t idle_count;
	uint8_t siblings; /* the two CPUs are threads of one core */
	uint8_t jit_flush;
	char sysfs[2048]; /* a line "FILE:TEXT" for each file of vulnerabilities/ */
};

struct ref_word {
	uint64_t address;
	uint64_t value;
};

enum {
	REF_VARIABLES = 768
};

struct ref_variables {
	struct ref_health health;
	uint32_t count;
	struct ref_word words[REF_VARIABLES];
	uint64_t originals[REF_VARIABLES];
};

/* What a CPU is set to. */
struct ref_controls {
	uint32_t others; /* a hash of the other MSRs that switch mitigations on */
	uint16_t spec_ctrl;
	uint8_t ssbd; /* by whichever MSR the CPU has for it */
	uint8_t auto_ibrs;
};

/* What the processor counts. Those from REF_RSB_ENTRIES on are seen only by single-stepping. */
enum ref_count {
	REF_BARRIERS, /* IBPB or SBPB */
	REF_FULL_BARRIERS,
	REF_SPEC_CTRL_WRITES,
	REF_BUFFER_CLEARS, /* VERW */
	REF_L1D_FLUSHES,
	REF_CR3_WRITES,
	REF_RSB_ENTRIES, /* CALLs whose return address is thrown away */
	REF_FENCES,
	REF_TAKEN_BRANCHES,
	REF_INDIRECT_BRANCHES,
	REF_UNTRAINING, /* instructions of the return thunks' untraining */
	REF_COUNTS,
};

/* A moment in a step. The counts run from the step's start, and stop at 65535. */
struct ref_moment {
	struct ref_controls controls;
	uint16_t counts[REF_COUNTS];
	uint16_t cache; /* x86_spec_ctrl_current */
	uint16_t interrupts_on;
	uint16_t reached;
};

enum ref_mark {
	REF_ENTERED, /* the entry code calls the first C function */
	REF_PAUSED,  /* at MWAIT or HLT, in the guest or in firmware */
	REF_DONE,    /* the operation is over, and the return to user mode begins */
	REF_END,
	REF_MARKS,
};

/* A way into the kernel. */
enum ref_entry {
	REF_IN_KERNEL, /* none: the CPU is there already */
	REF_SYSCALL,
	REF_INTERRUPT,
	REF_NMI,
	REF_PARANOID, /* an exception in the kernel's first instruction, with the user's MSRs */
	REF_SYSCALL_32,
	REF_SYSENTER,
	REF_INT80,
};

/* Snapshots of the machine are numbered from 1 as they are made. */
#define REF_AFTER_BOOT 0U /* which also forgets all snapshots */
#define REF_AS_IT_IS 0xffffffffU

struct ref_action {
	uint32_t from; /* a snapshot, or one of the two above */
	uint32_t which;
	uint32_t value;
	uint8_t op; /* enum ref_op */
	uint8_t cpu;
	uint8_t subject; /* a task, vCPU or program */
	uint8_t mm;	 /* of a fork or an exec */
	uint8_t entry;	 /* enum ref_entry */
	uint8_t returns; /* to user mode */
	uint8_t stepped;
	uint8_t keeps; /* a snapshot of the result */
	uint32_t topic;
};

struct ref_effect {
	struct ref_health health;
	struct ref_moment moments[REF_MARKS]; /* of the action's CPU */
	struct ref_controls controls[REF_CPUS];
	uint16_t barriers[REF_CPUS];
	uint16_t full_barriers[REF_CPUS];
	int32_t result; /* of a system call; or where a program was put */
	uint32_t snapshot;
	int8_t statuses[REF_TASKS][2]; /* PR_GET_SPECULATION_CTRL: store bypass, indirect branch */
};

/* The tasks of a request. */
enum {
	REF_RUNNING, /* the task that runs before the step */
	REF_OTHER,   /* the subject, if that is another */
	REF_REQUEST_TASKS,
	REF_REQUEST_MMS = 8, /* they are numbered from 1 as they occur */
	REF_BLOBS = 4096,    /* a kernel that needs more is taken to have endless state */
};

/* A blob is the set of words in which some memory differs from its state after boot. 0 is empty. */
struct ref_state {
	uint16_t cpu_blob;
	uint16_t global_blob;
	uint16_t task_blobs[REF_REQUEST_TASKS];
	uint16_t mm_blobs[REF_REQUEST_MMS];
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
	uint8_t task_mms[REF_REQUEST_TASKS];
	uint8_t new_mm; /* of an exec */
	uint8_t loaded_after;
	uint8_t stepped;
	uint8_t unused[4];
};

/* Bits of ref_answer.tifs. They equal those of enum ibpb_flag. */
enum {
	REF_TIF_SPEC_IB = 1 << 0,
	REF_TIF_SSBD = 1 << 2,
	REF_TIF_FORCE_UPDATE = 1 << 6
};

/* The part of a moment that the engine has a use for. */
struct ref_tally {
	uint8_t barriers;
	uint8_t spec_ctrl_writes;
	uint8_t rsb_entries;
	uint8_t msr;   /* SPEC_CTRL */
	uint8_t cache; /* x86_spec_ctrl_current */
	uint8_t interrupts_on;
};

struct ref_answer {
	struct ref_state state;
	int32_t result;
	uint8_t spec_ctrl; /* that user code runs with */
	uint8_t tifs[REF_REQUEST_TASKS];
	struct ref_tally pause;
	struct ref_tally end;
};

struct ref_reply {
	struct ref_health health;
	struct ref_answer answer;
};
