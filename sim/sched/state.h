/* What the parts of a simulation share. */
#pragma once

#include "sim/base/agenda.h"
#include "sim/sched/cpu_set.h"
#include "sim/sched/run_queue.h"
#include "sim/sched/simulation.h"
#include "sim/sched/traced/workload.h"

enum actor_state {
	ACTOR_RUNNABLE,
	ACTOR_SLEEPING,
	ACTOR_RECEIVING,
	ACTOR_WAITING, /* for its children */
	ACTOR_DEAD,
};

enum {
	CACHE_LINE = 64
};

/* A task. What every switch touches comes first, to fit few cache lines. */
struct actor {
	_Alignas(CACHE_LINE) const struct action *action; /* the next to finish */
	struct cast *cast;
	picoseconds left; /* of the work in hand */
	picoseconds
		vruntime; /* its place in the fair class: CPU time, but no credit for long sleeps */
	picoseconds woken_at;  /* NEVER once it has run since */
	uint64_t flushes_seen; /* of its CPU, when it last warmed up */
	uint32_t cpu;	       /* where it runs, waits or last ran */
	uint8_t state;	       /* enum actor_state */
	uint8_t work_mode;     /* enum mode */
	bool begun;	       /* the action in hand has had its first half */
	bool pinned;	       /* to `cpu` */
	uint8_t priority;      /* 0 for the fair class */
	uint32_t times_done;   /* of the action in hand */
	struct mailbox *mailbox;
	struct crowd *crowd;
	struct mailbox *last_sent_to;
	const struct action *last_send;
	struct actor *next_receiver;
	struct ibpb_thread flags[2];
	struct task task;

	picoseconds warmup_left; /* the first part of `left` */
	struct mailbox *reply_to;
	uint64_t random;
	uint64_t warmup_random; /* apart, since policies differ in how often they draw from it */
	picoseconds release;	/* of its periodic job; NEVER before the first */
	uint32_t slot;		/* in simulation.actors and .timers */
	uint32_t copy;
	uint32_t loops;
	uint32_t children;
	struct actor *parent;
	GSList *images;

	/* Only a traced thread has these. Its `copy` is its index in the workload. */
	const struct deed *deed; /* the next */
	const struct turn *turn; /* to which it is on its way, or NULL */
	picoseconds wait_owed;	 /* of a turn that it began without a wait; else NEVER */
	uint32_t turn_number;	 /* of the turn that it has, or waits for */
	picoseconds due;	 /* when it will have waited as long as in the trace */
	picoseconds overdue;
	picoseconds arrears; /* how much longer than in the trace it has waited so far */
	GSequenceIter *place_by_overdue;
};

/* A process. */
struct household {
	struct process process;
	bool all_filtered; /* since a TSYNC; later threads inherit their filter */
};

/* See crowd.c. A task that is pinned is not counted as waiting. */
struct crowd {
	struct affinity *affinity;
	const uint64_t *allowed;
	uint32_t priority;
	uint32_t waiting; /* on all CPUs together */
	cpu_set waiting_on;
	uint32_t waiters[]; /* by CPU */
};

struct mailbox {
	uint64_t messages;
	struct actor *first_receiver;
	struct actor *last_receiver;
};

enum {
	FACTORS = COST_KINDS - TIMED_COSTS
};

/* A profile's figures, with the middle of each range. Those that it lacks are 0. */
struct tariff {
	picoseconds prices[TIMED_COSTS];
	double slowdowns[FACTORS];
};

/* All copies of a part. */
struct cast {
	const struct part *part;
	struct part_result *result;
	struct affinity *affinity;
	struct mailbox *mailboxes; /* one for each copy at the start, or one for all */
	uint32_t mailbox_count;
	uint32_t first_slot; /* of the copies that are there at the start */
	bool has_exit;
	GQueue *senders; /* if it replies: for each mailbox, the mailboxes of its messages' senders
			  */
	double slowdowns[FACTORS]; /* from TIMED_COSTS on; 0 where there is no figure */
	picoseconds began;
	picoseconds last_blocked;
};

enum {
	NOT_IDLE = -1,
	FIRST_TID = 100,
};

struct processor {
	uint32_t index;
	enum mode mode;
	struct actor *current; /* NULL for idle */
	picoseconds ready_at;  /* when its uninterruptible work ends, and the task's own goes on */
	picoseconds work_ends; /* NEVER unless that is under way */
	picoseconds slice_ends;
	picoseconds accounted_at; /* the current task's vruntime counts up to here */
	picoseconds min_vruntime;
	GSequence *by_overdue; /* those in the queue, where they follow a trace; or NULL */
	struct run_queue queue;
	uint32_t movable;  /* of those in the queue */
	GPtrArray *crowds; /* that may run here */
	bool need_resched;
	bool going_offline;
	bool offline;
	bool disturbed;
	uint8_t restricts;  /* the enum restrictions that it puts on its siblings */
	uint8_t slowed_by;  /* and those that slow its own work */
	int32_t idle_state; /* or NOT_IDLE */
	uint32_t next_to_compare;
	uint64_t flushes;
	picoseconds idle_since;
	picoseconds last_idle_stay;
};

struct simulation {
	const struct simulation_request *request;
	const struct scenario *scenario;
	const struct kernel *kernel;
	struct simulation_result *result;
	struct engine *engine;
	struct tally tally;
	GError *error;

	picoseconds now;
	picoseconds end;
	struct agenda events; /* by CPU */
	struct agenda timers; /* by slot */
	uint64_t acts_at_once;
	uint64_t arrivals;

	struct tariff tariff;
	bool priced[TIMED_COSTS];
	picoseconds slice, switch_time, syscall_time, vm_exit_time;
	bool steps_at_entry; /* the kernel or an observer cares about entries and returns */

	uint32_t cpu_count;
	struct processor *cpus;
	struct processor *advancing; /* whose event is in hand; it is planned when that ends */
	uint32_t acting_cpu;	     /* whose step the engine is taking */
	GPtrArray *disturbed;	     /* other CPUs that it has cost time */
	cpu_set all, online, idle, idle_cores;
	GHashTable *affinities;
	bool has_real_time;
	/* The CPUs by the priority of their task, and how many each set holds; if has_real_time. */
	cpu_set running_at[MAX_PRIORITY + 1];
	uint32_t runners[MAX_PRIORITY + 1];

	struct cast *casts;
	GPtrArray *actors; /* by slot, dead ones too */
	GPtrArray *spare_actors;
	uint32_t active; /* tasks that are runnable or asleep */
	int32_t last_tid;
	ibpb_mm last_mm;
	uint32_t movable_real_time; /* tasks that wait in some queue */
	picoseconds lost_in_idle;
	uint32_t images; /* in the JIT's memory */
	uint64_t last_image;
	GPtrArray *freed_images; /* that wait for a batch */

	/* For a workload from a trace. */
	bool follows_trace;
	struct tariff traced_tariff;
	struct stand_in *stand_ins; /* by thread */
	struct traced_image *traced_images;
};

static inline bool is_kernel_thread(const struct actor *actor)
{
	return actor->cast->part->kernel;
}

/* simulation.c. `random` may be NULL if the duration is no range. */
picoseconds draw_time(const struct simulation *sim, uint64_t *random,
		      const struct duration *duration);

/* processor.c: a CPU's time, and its modes */
void cpu_settle(struct simulation *sim, struct processor *cpu);
void cpu_plan(struct simulation *sim, struct processor *cpu);
void cpu_advance(struct simulation *sim, struct processor *cpu);
void cpu_interrupt(struct simulation *sim, struct processor *cpu);
bool cpu_enter_syscall(struct simulation *sim, struct processor *cpu);
picoseconds cpu_interrupt_disturbed(struct simulation *sim);
void cpu_enter_mode(struct simulation *sim, struct processor *cpu, enum mode mode);
void cpu_exit_guest(struct simulation *sim, struct processor *cpu);

/* Takes a step on the CPU now. */
void cpu_step(struct simulation *sim, struct processor *cpu, struct step *step);

static inline void cpu_stall(const struct simulation *sim, struct processor *cpu, picoseconds time)
{
	cpu->ready_at = MIN(cpu->ready_at + time, sim->end + 1);
}

/* What the first row has done at a step. The second row, if there is one, is the floor. */
struct timed_actions {
	uint32_t counts[TIMED_COSTS];
};

static inline struct timed_actions timed_actions_of(const struct engine *engine,
						    const struct outcome *outcome)
{
	const struct exchange *exchange = &engine->exchanges[0];

	return (struct timed_actions){ {
		[COST_IBPB] = (outcome->barriers & 1) + (outcome->barriers >> 1) +
			      exchange->extras[EXTRA_BARRIER],
		[COST_SPEC_CTRL_WRITE] = exchange->spec_ctrl_writes,
		[COST_RSB_FILL] = exchange->extras[EXTRA_RSB_FILL],
		[COST_RSB_CALL] = exchange->extras[EXTRA_RSB_CALL],
		[COST_IPI] = exchange->extras[EXTRA_IPI],
	} };
}

/* costs.c */
void costs_init(struct simulation *sim);
void costs_observe(void *data, const struct engine *engine, const struct step *step,
		   const struct outcome *outcome);
void costs_warm_up(struct simulation *sim, struct processor *cpu);
void costs_warmed_for(struct simulation *sim, struct processor *cpu, picoseconds work);
void costs_wait_for_ipis(struct simulation *sim, struct processor *cpu);

/* By how much work takes longer under these enum restrictions. */
double costs_slowdown(const double slowdowns[FACTORS], uint32_t restrictions);

/* Returns how much work gets done in `elapsed`, and books the rest as lost. */
picoseconds costs_slow_down(struct simulation *sim, struct processor *cpu, picoseconds elapsed);

/* rest.c: idle states and hotplug */
void rest_begin(struct simulation *sim, struct processor *cpu);
void rest_end(struct simulation *sim, struct processor *cpu);
picoseconds rest_deepens_at(const struct simulation *sim, const struct processor *cpu);
bool rest_set_online(struct simulation *sim, struct processor *cpu, bool online);

/* scheduler.c: who runs next on a CPU */
void sched_enqueue(struct simulation *sim, struct processor *cpu, struct actor *actor, bool woken);
void sched_reschedule(struct simulation *sim, struct processor *cpu);
void sched_switch_to(struct simulation *sim, struct processor *cpu, struct actor *next);
void sched_note_latency(const struct processor *cpu);
void sched_yield_cpu(struct simulation *sim, struct processor *cpu);
void sched_move(struct simulation *sim, struct processor *to, struct actor *actor);
struct actor *sched_dequeue(struct simulation *sim, struct processor *cpu, uint32_t index);

/* placement.c: which CPU a task goes to */
struct processor *place_task(struct simulation *sim, struct actor *actor, bool is_new);
struct processor *place_preempted(struct simulation *sim, struct processor *cpu,
				  struct actor *actor);
void place_steal(struct simulation *sim, struct processor *cpu);
void place_pull_real_time(struct simulation *sim, struct processor *cpu, uint32_t above);
void place_push(struct simulation *sim, struct processor *cpu);
void place_mark_idle(struct simulation *sim, struct processor *cpu, bool idle);
void place_mark_running(struct simulation *sim, const struct processor *cpu, bool running);

/* crowd.c. `cpus` is NULL for all. */
GHashTable *affinities_new(void);
struct affinity *affinity_of(struct simulation *sim, const GArray *cpus);
void crowd_join(struct simulation *sim, struct actor *actor, struct affinity *affinity);

/* actors.c: tasks come and go */
struct mailbox *cast_mailbox(const struct cast *cast, uint32_t copy);
struct actor *actor_new(struct simulation *sim, struct cast *cast, uint32_t copy,
			uint32_t priority);
/* It founds a process if `member` is NULL. */
void actor_join_process(struct simulation *sim, struct actor *actor, const struct actor *member);
void actor_make_runnable(struct simulation *sim, struct actor *actor, bool is_new, bool by_timer);
void actors_start(struct simulation *sim);
void actors_clear(struct simulation *sim);
void actor_spawn(struct simulation *sim, struct processor *cpu, struct cast *cast, bool as_thread);
void actor_block(struct simulation *sim, struct processor *cpu, enum actor_state state);
void actor_wake(struct simulation *sim, struct actor *actor, bool by_timer);
void actor_exit(struct simulation *sim, struct processor *cpu);
void actor_reap(struct simulation *sim, struct actor *actor);

/* actions.c: takes the current task's next action, or its first half */
void action_perform(struct simulation *sim, struct processor *cpu);

/* messages.c */
void message_send(struct simulation *sim, struct actor *sender, const struct action *action);
void message_receive(struct simulation *sim, struct processor *cpu);

/* traced/deeds.c: what actors_start(), action_perform() and actor_wake() are for a trace */
void deeds_start(struct simulation *sim);
void deed_perform(struct simulation *sim, struct processor *cpu);
void deeds_wake(struct simulation *sim, struct actor *actor, bool by_timer);

/* traced/follow.c: in place of scheduler.c and placement.c, if the simulation follows a trace */
void follow_wake(struct simulation *sim, struct actor *actor, const struct turn *turn,
		 bool by_timer);
void follow_arrive(struct simulation *sim, struct actor *actor, bool by_timer);
void follow_turn(struct simulation *sim, struct processor *cpu, const struct turn *turn);
void follow_reschedule(struct simulation *sim, struct processor *cpu);

/* deadlock.c: at the end. Fails if tasks wait for each other. */
bool deadlock_check(const struct simulation *sim, GError **error);
