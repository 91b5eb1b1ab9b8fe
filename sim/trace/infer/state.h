/* What the parts of inference share. */
#pragma once

#include "sim/trace/infer/infer.h"
#include "sim/trace/infer/labels.h"
#include "sim/trace/infer/queue.h"

struct group {
	struct process process;
	ibpb_mm mm; /* for threads that come to light later */
	struct identity identity;
	uint64_t switches; /* into the threads that have ended */
	bool is_user;	   /* one of those was a user task */
	bool has_filter;   /* or had a filter */

	/* From its labels. */
	struct tie *ties;    /* one for each, or NULL */
	uint32_t generation; /* one more than its parent's */
	enum role role;
	ibpb_domain domain;
};

enum filter {
	FILTER_UNKNOWN,
	FILTER_NONE,
	FILTER_INSTALLED,
};

enum whereabouts {
	IN_USER_MODE,
	IN_INTERRUPT, /* or back in user mode, unseen */
	IN_SYSCALL,
};

/*
 * The rows in which a decision about a thread, or against a token that it has left, may be wrong.
 */
struct suspicion {
	rowset either; /* its flags are in doubt */
	rowset fewer;  /* it may share its address space, or have none, which only saves barriers */
};

struct thread {
	struct task task;
	uint32_t running; /* on how many CPUs: two, if their clocks are skewed */
	uint64_t switches;
	uint32_t doubts_on_run;	    /* a bit for each enum doubt to count when it first runs */
	struct suspicion suspicion; /* for life, and inherited */
	rowset passing_doubt;	    /* about its flags, while a call is under way */
	uint32_t unknown;	    /* enum task_fact */
	ibpb_mm former_mm;	    /* that it had before it seemed to exit */
	bool described;		    /* by the machine file or by its clone flags */
	bool kernel;		    /* a kernel thread */
	bool newborn;	     /* task_newtask has announced it, and sched_process_fork not yet */
	bool may_be_thread;  /* its fork had no clone flags, and it has not run yet */
	bool borrows_mm;     /* of its parent, as after vfork */
	bool mm_is_new;	     /* its mm was made in the trace */
	bool exec_under_way; /* its mm is swapped and the exec event is still to come */
	bool exit_seen;
	enum whereabouts whereabouts;
	enum filter filter;
	bool is_installing;	   /* one, whether or not that counts as a request */
	bool has_request;	   /* it is inside the system call that makes `request` */
	bool request_made;	   /* that has taken effect, before the call has returned */
	bool doubt_is_ending;	   /* the passing doubt lasts for one more run */
	bool may_be_forking;	   /* since before a TSYNC reached it */
	uint64_t switched_ns;	   /* kept up only while some TSYNC is under way */
	uint32_t switches_in_call; /* away from it, since the last event that came before the change
				    */
	uint32_t unseen_vcpu_loads; /* that it may have made, should it turn out to run a vCPU */
	uint64_t
		last_spell; /* the CPU that it last left, and how many guest entries that had had */
	int32_t answer;	    /* of the recorded row, to a request that has been made */
	struct step request;
	struct ibpb_thread flags[];
};

struct cpu_view {
	struct suspicion token;
	struct intent token_intent; /* of the thread that left the token */
	uint64_t last_ns;	    /* of its latest event */
	uint64_t guest_entries;
	/* After an exec has freed the token's mm: NO_HEIR_YET, or the child that may have got it.
	 */
	int32_t heir;
	bool task_known;
	bool token_known;
	bool has_switch;
};

enum {
	RECENT_THREADS = 4096,
	NO_HEIR_YET = -1,
};

struct infer {
	struct infer_setup setup;
	struct engine *engine;
	struct evidence *evidence;
	struct queue *queue;
	GHashTable *threads;	 /* by tid */
	GHashTable *groups;	 /* by tgid */
	GHashTable *images;	 /* struct jit_image, by id */
	bool follows_returns;	 /* the trace has shown a guest or a kernel entry */
	bool roles_are_labelled; /* so the trace's requests are ignored */
	uint32_t open_syncs;	 /* calls with TSYNC that have not returned */
	struct thread *idle;
	ibpb_mm last_mm;
	uint32_t cpu; /* of the event in hand */
	uint64_t time_ns;
	struct thread
		*recent[RECENT_THREADS]; /* by tid; a hash table's lookup costs several calls */
	struct cpu_view cpus[MAX_CPUS];
};

static inline struct decision emit(struct infer *infer, struct step step)
{
	step.cpu = infer->cpu;
	step.time_ns = infer->time_ns;
	return engine_step(infer->engine, &step);
}

static inline void doubt(struct infer *infer, enum doubt kind)
{
	infer->evidence->doubts[kind]++;
}

static inline ibpb_mm new_mm(struct infer *infer)
{
	return ++infer->last_mm;
}

static inline struct thread *thread_of(struct task *task)
{
	return (struct thread *)task;
}

static inline struct group *group_of(const struct thread *thread)
{
	return (struct group *)thread->task.process;
}

/* census.c: who exists */
void census_start(struct infer *infer);
void census_finish(struct infer *infer);
struct thread *census_find(const struct infer *infer, int32_t tid);
struct thread *census_guess(struct infer *infer, int32_t tid, int32_t tgid,
			    const struct name *name);
void census_birth(struct infer *infer, struct thread *parent, const struct event *event);
void census_settle_child(struct infer *infer, struct thread *child, int32_t tgid);
void census_rename(struct infer *infer, struct thread *thread, const struct name *name);
bool census_renumber(struct infer *infer, struct thread *thread, int32_t tid);
void census_reap(struct infer *infer, struct thread *thread);

/* traits.c: who each process is */
void traits_of_elder(struct infer *infer, struct thread *thread);
void traits_of_child(struct infer *infer, struct group *child, const struct group *parent,
		     uint64_t clone_flags);
void traits_exec(struct infer *infer, struct thread *thread, const struct event *event);
void traits_renamed(struct infer *infer, struct thread *thread);
void traits_event(struct infer *infer, const struct event *event);
void traits_filter(struct infer *infer, struct thread *caller, bool to_all_threads);

/* labels.c: what the user has said of it */
void labels_elder(struct infer *infer, struct thread *thread);
void labels_birth(struct infer *infer, struct thread *child, const struct group *parent);
/* For what was taken to be a process, and has turned out to be a thread. */
void labels_uncount(const struct infer *infer, const struct group *group);
void labels_update(struct infer *infer, struct thread *thread);
/* At the end. Fails if a label has matched nothing, or the trace cannot answer its pattern. */
bool labels_check(struct infer *infer, GError **error);

/* infer.c: who runs where */
void infer_forget_cpu(struct infer *infer, uint32_t cpu);
void infer_restart_cpu(struct infer *infer);

/* hardware.c: idle, hotplug, kernel entries, guests and the JIT */
void hardware_event(struct infer *infer, struct thread *thread, const struct event *event);
void hardware_before_switch(struct infer *infer, struct thread *prev);
void hardware_after_switch(struct infer *infer, struct thread *next);

/* spaces.c: who has which address space */
void spaces_before_switch(struct infer *infer, struct thread *next, enum load_evidence load);
void spaces_load(struct infer *infer, struct thread *thread, const struct event *event,
		 const struct foresight *foresight);
void spaces_renamed(struct infer *infer, struct thread *thread);
void spaces_exec_done(struct infer *infer, struct thread *thread);
void spaces_exit(struct infer *infer, struct thread *thread);
void spaces_outlived(struct infer *infer, const struct thread *thread);

/* requests.c: who asks for what */
void requests_enter(struct infer *infer, struct thread *thread, const struct event *event);
void requests_take_effect(struct infer *infer, struct thread *thread);
void requests_interrupted(struct infer *infer, struct thread *thread, bool updates_flags);
void requests_exit(struct infer *infer, struct thread *thread, const struct event *event);

/* slack.c: which decisions may be wrong */
void slack_of_decision(struct infer *infer, uint32_t cpu, struct thread *thread,
		       struct decision decision);
void slack_of_stale_token(struct infer *infer, uint32_t cpu);
void slack_either_way(struct infer *infer, rowset rows, uint64_t barriers);
void slack_of_doubts(const struct infer *infer, struct thread *thread);

static inline bool loads_are_hidden(const struct infer *infer)
{
	return !infer->queue->seen[EVENT_MM_LOAD] && !infer->setup.machine->simulated;
}
