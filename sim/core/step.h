/*
 * A step is one thing that happened on a machine, such as a context switch, a prctl or a VM exit.
 * Traces, the scheduler and the searches all produce steps, and the engine consumes them. A step
 * never says what the kernel did about the event, so the same steps serve every policy.
 *
 * This file also defines what steps are about. A task is a thread, a process is a thread group, and
 * an mm is an address space.
 */
#pragma once

#include <ibpbsim/policy.h>

/* The kernel's TASK_COMM_LEN. Names are bytes, padded with zeros. */
enum {
	NAME_SIZE = 16
};

/* How many kernels can take steps side by side. */
enum {
	MAX_ROWS = 16
};

/* The kernel's largest NR_CPUS. */
enum {
	MAX_CPUS = 8192
};

struct name {
	char text[NAME_SIZE];
};

/* Some address space from before a trace began: equal to no task's. */
#define MM_UNKNOWN UINT32_MAX

enum seccomp_flag {
	SECCOMP_TSYNC = 1 << 0,
	SECCOMP_SPEC_ALLOW = 1 << 2,
};

/* What a thread has asked for, whatever a policy made of it. */
struct intent {
	bool disabled;
	bool forced;
	bool seccomp; /* it has a seccomp mode */
	uint8_t mode; /* enum ibpb_mode */
};

/* Requests that a thread made out of sight: before a trace began, or through a label. */
struct preset {
	uint8_t indirect_branch; /* enum ibpb_control, or 0 for no request */
	uint8_t store_bypass;	 /* likewise */
	uint8_t mode;		 /* enum ibpb_mode */
	bool seccomp;
	bool spec_allow; /* every install passed SECCOMP_SPEC_ALLOW */
};

/* The vCPU that a thread runs. */
struct vcpu {
	uint32_t id;  /* 0 until its first KVM_RUN */
	uint32_t cpu; /* where it was last loaded */
	bool in_run;  /* the thread is inside KVM_RUN */
};

/* A program's room in the BPF JIT's memory. */
struct jit_image {
	uint64_t id;
	uint32_t size;		 /* in bytes */
	bool classic;		 /* a seccomp or socket filter, which needs no privilege */
	uint8_t packs[MAX_ROWS]; /* where each row has put it */
};

/* A thread group. */
struct process {
	int32_t pid;
	struct name name;
	struct task *threads;
	void *account; /* belongs to the engine's observer */
};

struct task {
	int32_t tid;
	ibpb_mm mm;  /* IBPB_MM_NONE for idle, kernel threads and exited tasks */
	int32_t cpu; /* where it runs, or NO_CPU */
	struct intent intent;
	struct vcpu vcpu;
	ibpb_domain domain;	   /* the same for all threads of a process */
	struct ibpb_thread *flags; /* one record for each of the engine's rows */
	struct process *process;   /* NULL for idle */
	struct task *next_thread;
	struct task **link; /* that points to this task in its process's list */
	struct name name;
};

enum {
	NO_CPU = -1
};

#define for_each_thread(thread, process)                            \
	for (struct task * (thread) = (process)->threads; (thread); \
	     (thread) = (thread)->next_thread)

/* Unless it says otherwise, a step is about the task that runs on its CPU. */
enum step_kind {
	STEP_SWITCH,	   /* to `task`; `value` may be OUTGOING_SLEEPS, which no kernel looks at */
	STEP_MM_DROP,	   /* a lazy CPU loads init_mm */
	STEP_CODE_PATCH,   /* one of the two mm loads with which the kernel patches its text */
	STEP_FORK,	   /* `task` is the child, with its mm set */
	STEP_EXEC,	   /* into `mm` */
	STEP_NEW_IMAGE,	   /* the later part of an exec, which resets flags */
	STEP_EXIT,	   /* `task` gives up its mm; it may still run */
	STEP_ADOPT_MM,	   /* `task`, which is not running, has `mm` from now on */
	STEP_REAP,	   /* `task` is gone */
	STEP_PRCTL_SET,	   /* `which`, `value` */
	STEP_PRCTL_GET,	   /* `which` */
	STEP_SECCOMP,	   /* a successful install; `value` holds enum seccomp_flag */
	STEP_SECCOMP_SYNC, /* made by the engine: TSYNC reaches `task` */
	STEP_PRESET,	   /* `task` has made the requests in `preset` */
	STEP_JOIN,	   /* `task` is in the domain `value` from now on */
	STEP_CPU_ONLINE,   /* the CPU starts afresh, idle; `value` may be AFTER_HOTPLUG */
	STEP_RESUME,	   /* the CPU's past is unknown, and it runs `task` */
	STEP_ASSUME_MM,	   /* take `task` to be the last user task that the CPU ran */
	STEP_TICK,	   /* only time has passed */
	STEP_CPU_OFFLINE,
	STEP_IDLE_ENTER, /* `value` is the state, from 0 for the first after polling */
	STEP_IDLE_EXIT,
	STEP_KERNEL_ENTRY, /* from user mode: a system call, an interrupt or an exception */
	STEP_USER_RETURN,  /* which also ends a KVM_RUN */
	STEP_KVM_RUN,
	STEP_VCPU_LOAD, /* made by the engine: `value` is the id, `which` whether it has migrated */
	STEP_VM_ENTRY,	/* `value` is the guest's SPEC_CTRL, or GUEST_AS_HOST */
	STEP_VM_EXIT,
	STEP_NESTED_EXIT, /* after a VM exit from a guest's own guest, KVM hands it to the former */
	STEP_JIT_ALLOC,	  /* of `image` */
	STEP_JIT_FREE,	  /* of `image`, or NULL if a trace does not say which */
	STEP_JIT_FLUSH,	  /* made by the engine on each CPU: `value` is the one that allocates */
	STEP_KINDS,
};

/* Why a barrier was issued. */
enum cause {
	CAUSE_SWITCH,
	CAUSE_PRCTL,
	CAUSE_BPF,
	CAUSE_VCPU,
	CAUSE_USER_RETURN,
	CAUSE_ENTRY, /* into the kernel, from user mode or a guest */
	CAUSE_COUNT,
};

extern const char *const cause_names[CAUSE_COUNT];

struct step_info {
	const char *name; /* as it reads after "at", in a review */
	/* The words of explain's line for the step, or NULL if it is only book-keeping there. */
	const char *in_trace;
	const char *in_sequence; /* if the step comes with a move, but does not stand for it */
	enum cause cause;	 /* under which a barrier at the step is counted */
};

extern const struct step_info step_kinds[STEP_KINDS];

#define GUEST_AS_HOST UINT64_MAX
#define AFTER_HOTPLUG 1U
#define OUTGOING_SLEEPS 1U

struct step {
	enum step_kind kind;
	uint32_t cpu;
	uint64_t time_ns;
	struct task *task;
	struct jit_image *image;
	ibpb_mm mm;
	struct preset preset;
	bool stray_arguments; /* of a prctl: one that must be 0 is not */
	bool others_filtered; /* of a seccomp: the caller knows that TSYNC has no thread to reach */
	uint64_t which;
	uint64_t value;
};
