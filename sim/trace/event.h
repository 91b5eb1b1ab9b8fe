/* What a trace says, freed from its file format but not yet from its quirks. */
#pragma once

#include <glib.h>
#include <string.h>

#include "sim/machine/machine.h"

enum event_kind {
	EVENT_SWITCH,
	EVENT_MM_LOAD, /* tlb_flush, reason 0: CR3 was loaded */
	EVENT_NEW_TASK,
	EVENT_FORK, /* sched_process_fork: a new task, without the clone flags */
	EVENT_RENAME,
	EVENT_EXEC,
	EVENT_EXIT,
	EVENT_PRCTL_ENTER,
	EVENT_PRCTL_EXIT,
	EVENT_SECCOMP_ENTER,
	EVENT_SECCOMP_EXIT,
	EVENT_GAP, /* events were lost on this CPU; has no time or pid */
	EVENT_PROBE,
	EVENT_WAKING, /* `subject` is being woken, by the task or the interrupt that runs */
	EVENT_WOKEN, /* sched_wakeup: the same a little later, and often on the subject's own CPU */
	EVENT_TRAIT, /* of the process of the task `owner`, which need not be running */
	EVENT_FLAGS_SET,       /* the request of the call that is under way takes effect now */
	EVENT_FLAGS_AT_SWITCH, /* or took effect as its thread was switched out, just before */
	/* From here on they say nothing of address spaces or requests. */
	EVENT_VM_ENTRY, /* `value` is the guest's SPEC_CTRL, or GUEST_AS_HOST */
	EVENT_VM_EXIT,
	EVENT_NESTED_EXIT,
	EVENT_KVM_RETURN, /* KVM_RUN ends */
	EVENT_JIT_ALLOC,
	EVENT_JIT_FREE,
	EVENT_CPU_ONLINE,
	EVENT_CPU_OFFLINE,
	EVENT_IDLE, /* `value` is cpuidle's index, or IDLE_STATE_EXIT */
	EVENT_END,  /* of a simulation */
	EVENT_SYSCALL_ENTER,
	EVENT_SYSCALL_EXIT,
	EVENT_INTERRUPT,  /* or an exception; from user mode or not */
	EVENT_USER_EXIT,  /* context tracking: the very moment of an entry ... */
	EVENT_USER_ENTER, /* ... and of a return */
	EVENT_KINDS,
};

/* The real kernel's own actions. They are compared with the model, and never steer it. */
enum probe {
	PROBE_SWITCH,
	PROBE_PRCTL,
	PROBE_OTHER_BARRIER,
	PROBE_SPEC_CTRL,
	PROBE_KINDS,
};

enum {
	SYSCALL_ARGUMENTS = 5,
	SECCOMP_ARGUMENTS = 3,
	CLONE_SHARES_VM = 0x100,
	CLONE_IS_THREAD = 0x10000,
};

#define CLONE_CHOOSES_CGROUP (UINT64_C(1) << 33) /* CLONE_INTO_CGROUP */

#define IDLE_STATE_EXIT UINT32_MAX

struct event {
	uint64_t time_ns;
	int32_t pid;  /* of the task that runs; at a switch, the outgoing one */
	int32_t tgid; /* its process, or 0 if the trace does not say */
	uint32_t cpu;
	uint8_t kind; /* enum event_kind */
	bool in_interrupt;
	bool prev_is_dead;
	bool or_parked; /* that state is a parked kernel thread's too, in some formats */
	union {
		struct {
			struct name prev_name;
			struct name next_name;
			int32_t next_pid;
			bool prev_sleeps; /* it was not preempted, and did not yield */
		};
		struct { /* a new, renamed or woken task */
			struct name name;
			uint64_t clone_flags;
			int32_t subject;
			int32_t kernel_priority; /* of one that is woken: below 100 for real time */
		};
		struct { /* a trait; or of an exec, the file, which may be NULL */
			const char *text;
			int32_t owner; /* or 0 for the task that runs */
			enum trait trait;
			bool is_sighting; /* it has been so for a while, and did not change just now
					   */
		};
		uint64_t arguments[SYSCALL_ARGUMENTS];
		struct { /* of a machine event; a JIT image's id is 0 if it is not given */
			uint64_t value;
			uint32_t size;
			bool classic;
		};
		int64_t result;
		enum probe probe;
	};
};

static inline bool is_wakeup(enum event_kind kind)
{
	return kind == EVENT_WAKING || kind == EVENT_WOKEN;
}

/* Keeps as much of a name as the kernel would. It reads NAME_SIZE bytes, whatever the length. */
static inline void name_cut(struct name *name, const void *bytes, size_t length)
{
	typedef uint8_t all_bytes __attribute__((vector_size(NAME_SIZE)));
	static const uint8_t masks[2 * NAME_SIZE] = { 255, 255, 255, 255, 255, 255, 255, 255,
						      255, 255, 255, 255, 255, 255, 255, 255 };
	all_bytes text;
	all_bytes mask;

	memcpy(&text, bytes, NAME_SIZE);
	memcpy(&mask, masks + NAME_SIZE - MIN(length, NAME_SIZE - 1), NAME_SIZE);
	text &= mask;
	memcpy(name->text, &text, NAME_SIZE);
}

enum trace_format {
	TRACE_FTRACE_TEXT,
	TRACE_SYSTRACE_HTML,
	TRACE_CMD_REPORT,
	TRACE_PERF_SCRIPT,
	TRACE_DAT_V6,
	TRACE_DAT_V7,
	TRACE_PERF_DATA,
	TRACE_PERF_PIPE,
	TRACE_PERFETTO,
};

extern const char *const trace_format_names[];

/* A task that the file says was there when tracing began. */
struct listed_task {
	int32_t tid;
	int32_t tgid;
	int32_t parent; /* its process's, or -1 */
	bool is_kernel;
	struct name name;
	const char *traits[TRAITS];
};

static inline bool descends_from_kthreadd(const struct listed_task *task)
{
	enum {
		KTHREADD = 2
	};

	return task->parent == KTHREADD || (task->parent == 0 && task->tid == KTHREADD);
}

/* What a reader has learnt about the trace as a whole. */
struct trace_facts {
	enum trace_format format;
	const char *compression; /* of the file as a whole, or NULL */
	GArray *tasks;
	struct trait_pool *traits; /* holds those of the tasks and the events */
	char *cores;		   /* as in a machine file, or NULL */
	char *machine;		   /* a whole machine file, or NULL */
	char *release;		   /* as uname -r prints it, or NULL */
	char *architecture;	   /* as uname -m prints it, or NULL */
	uint64_t lost_markers;
	uint64_t damaged_lines;	  /* or records */
	uint64_t other_events;	  /* that play no part */
	uint64_t repeated_events; /* of a kind that another instance has too */
	bool overwritten;	  /* the ring buffer wrapped */
	bool cut_short;
	bool has_unread_tail;	    /* bytes follow the end of a binary trace */
	bool is_joined;		    /* a text goes on with another trace */
	bool is_converted;	    /* from Perfetto, by traceconv */
	bool has_other_machines;    /* whose events are left out */
	uint64_t steps_back;	    /* of the time on one CPU */
	uint64_t cpus_out_of_order; /* events that are earlier than another CPU's before them */
	bool has_broken_clock;	    /* it steps back too far for any time to be stated */
	bool unitless_clock;	    /* times count ticks of unknown length */
	bool has_guests;
	bool reads_wakeups; /* otherwise they are among the events that play no part */
};

static inline bool trace_has_times(const struct trace_facts *facts)
{
	return !facts->unitless_clock && !facts->has_broken_clock;
}
