/* What the parts of inference share. */
#pragma once

#include "sim/trace/infer/infer.h"
#include "sim/trace/infer/labels.h"
#include "sim/trace/infer/queue.h"

struct group {
	struct process process;
	ibpb_mm mm; /* for threads that come to light later */
	struct labelling labelling;
};

enum whereabouts {
	IN_USER_MODE,
	IN_INTERRUPT, /* or back in user mode, unseen */
	IN_SYSCALL,
};

struct thread {
	struct task task;
	uint32_t running;	/* on how many CPUs: two, if their clocks are skewed */
	uint32_t doubts_on_run; /* a bit for each enum doubt to count when it first runs */
	uint32_t unknown;	/* enum task_fact */
	ibpb_mm former_mm;	/* that it had before it seemed to exit */
	bool described;		/* by the machine file or by its clone flags */
	bool kernel;		/* a kernel thread */
	bool newborn;		/* task_newtask has announced it, and sched_process_fork not yet */
	bool may_be_thread;	/* its fork had no clone flags, and it has not run yet */
	bool mm_is_new;		/* its mm was made in the trace */
	bool exec_under_way;	/* its mm is swapped and the exec event is still to come */
	bool exit_seen;
	enum whereabouts whereabouts;
	bool has_request;     /* it is inside the system call that makes `request` */
	bool may_be_forking;  /* since before a TSYNC reached it */
	uint64_t switched_ns; /* kept up only while some TSYNC is under way */
	struct step request;
	struct ibpb_thread flags[];
};

struct cpu_view {
	bool task_known;
	bool token_known;
	bool has_switch;
};

enum {
	RECENT_THREADS = 4096
};

struct infer {
	struct infer_setup setup;
	struct engine *engine;
	struct evidence *evidence;
	struct queue *queue;
	GHashTable *threads;  /* by tid */
	GHashTable *groups;   /* by tgid */
	GHashTable *images;   /* struct jit_image, by id */
	bool follows_returns; /* the trace has shown a guest or a kernel entry */
	uint32_t open_syncs;  /* calls with TSYNC that have not returned */
	struct thread *idle;
	ibpb_mm last_mm;
	uint32_t cpu; /* of the event in hand */
	uint64_t time_ns;
	struct thread
		*recent[RECENT_THREADS]; /* by tid; a hash table's lookup costs several calls */
	struct cpu_view cpus[MAX_CPUS];
};

static inline void emit(struct infer *infer, struct step step)
{
	step.cpu = infer->cpu;
	step.time_ns = infer->time_ns;
	engine_step(infer->engine, &step);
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

/* infer.c: who runs where */
void infer_forget_cpu(struct infer *infer, uint32_t cpu);
void infer_restart_cpu(struct infer *infer);

/* hardware.c: idle, hotplug, kernel entries, guests and the JIT */
void hardware_event(struct infer *infer, struct thread *thread, const struct event *event);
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
void requests_exit(struct infer *infer, struct thread *thread, const struct event *event);
