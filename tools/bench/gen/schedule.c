/*
 * About a quarter of the switches go to idle, a tenth to a kworker, a quarter back to the CPU's
 * last user task, and the rest to any task named app-N. Such a schedule defeats the host's own
 * branch predictor.
 */
#include "tools/bench/gen/schedule.h"

enum {
	FIRST_WORKER_PID = 100,
	FIRST_APP_PID = 10000,
	START_US = 100 * G_USEC_PER_SEC,
	LONGEST_GAP_US = 20,
	PAUSE_US = 150000,
	PAUSE_ODDS = 40000,
	/* Two switches in three leave an app, so this ends a task at one switch in 50. */
	EXIT_ODDS = 33,
};

_Static_assert(PAUSE_US *NS_PER_US >= 1 << 27, "a pause must overflow the ring buffer's delta");

/* A place in the schedule. Under churn, one task after another fills it. */
struct slot {
	struct task task;
	bool running;
};

struct cpu {
	struct slot idle;
	struct slot worker;
	struct slot *current;
	struct slot *last_app;
	uint32_t last_app_pid; /* kept apart, since the slot may have passed to an heir */
};

struct schedule {
	struct plan plan;
	GRand *random;
	struct cpu *cpus;
	struct slot *apps;
	uint64_t us;
	struct totals totals;
};

static struct task idle_task(uint32_t cpu)
{
	struct task task = { .pid = 0 };

	g_snprintf(task.comm, sizeof(task.comm), "swapper/%u", cpu);
	return task;
}

static struct task worker_task(uint32_t cpu)
{
	struct task task = { .pid = FIRST_WORKER_PID + cpu };

	g_snprintf(task.comm, sizeof(task.comm), "kworker/%u:1", cpu);
	return task;
}

static struct task app_task(uint32_t index)
{
	struct task task = { .pid = FIRST_APP_PID + index };

	g_snprintf(task.comm, sizeof(task.comm), "app-%u", index);
	return task;
}

GArray *plan_first_tasks(const struct plan *plan)
{
	GArray *tasks = g_array_new(false, false, sizeof(struct task));

	for (uint32_t i = 0; i < plan->cpus + plan->apps; i++) {
		const struct task task = i < plan->cpus ? worker_task(i) : app_task(i - plan->cpus);

		g_array_append_val(tasks, task);
	}
	return tasks;
}

Schedule *schedule_new(const struct plan *plan)
{
	Schedule *schedule = g_new(Schedule, 1);

	*schedule = (Schedule){
		.plan = *plan,
		.random = g_rand_new_with_seed(plan->seed),
		.cpus = g_new0(struct cpu, plan->cpus),
		.apps = g_new0(struct slot, plan->apps),
		.us = START_US,
	};
	for (uint32_t i = 0; i < plan->cpus; i++) {
		struct cpu *cpu = &schedule->cpus[i];

		cpu->idle = (struct slot){ .task = idle_task(i), .running = true };
		cpu->worker.task = worker_task(i);
		cpu->current = &cpu->idle;
	}
	for (uint32_t i = 0; i < plan->apps; i++)
		schedule->apps[i].task = app_task(i);
	return schedule;
}

void schedule_free(Schedule *schedule)
{
	if (!schedule)
		return;
	g_rand_free(schedule->random);
	g_free(schedule->cpus);
	g_free(schedule->apps);
	g_free(schedule);
}

/* Scaling is slightly biased, but spares the divisions of g_rand_int_range(). */
static uint32_t draw(Schedule *schedule, uint32_t choices)
{
	return (uint32_t)((uint64_t)g_rand_int(schedule->random) * choices >> 32);
}

static struct slot *pick_next(Schedule *schedule, struct cpu *cpu)
{
	for (;;) {
		const uint32_t percent = draw(schedule, 100);
		struct slot *slot;

		if (percent < 25)
			slot = &cpu->idle;
		else if (percent < 35)
			slot = &cpu->worker;
		else if (percent < 60 && cpu->last_app)
			slot = cpu->last_app;
		else
			slot = &schedule->apps[draw(schedule, schedule->plan.apps)];
		if (!slot->running)
			return slot;
	}
}

static enum task_state pick_prev_state(Schedule *schedule, const struct cpu *cpu,
				       const struct slot *next)
{
	static const enum task_state waiting[] = { STATE_SLEEPING, STATE_BLOCKED };
	static const enum task_state runnable[] = { STATE_RUNNABLE, STATE_PREEMPTED };
	static const enum task_state ended[] = { STATE_ZOMBIE, STATE_DEAD };
	const enum task_state *pair = waiting;

	if (cpu->current == &cpu->idle)
		return STATE_RUNNABLE;
	if (cpu->current == &cpu->worker)
		return STATE_IDLE_WORKER;
	if (schedule->plan.churn && draw(schedule, EXIT_ODDS) == 0)
		pair = ended;
	else if (next != &cpu->idle && draw(schedule, 2)) /* a CPU with work does not go idle */
		pair = runnable;
	return pair[draw(schedule, 2)];
}

static void enter(Schedule *schedule, struct cpu *cpu, struct slot *next)
{
	cpu->current->running = false;
	next->running = true;
	cpu->current = next;
	if (next == &cpu->idle || next == &cpu->worker)
		return;
	if (cpu->last_app && cpu->last_app_pid != next->task.pid)
		schedule->totals.user_changes++;
	cpu->last_app = next;
	cpu->last_app_pid = next->task.pid;
}

bool schedule_next(Schedule *schedule, struct task_switch *event)
{
	if (schedule->totals.switches == schedule->plan.switches)
		return false;

	const uint32_t index = draw(schedule, schedule->plan.cpus);
	struct cpu *cpu = &schedule->cpus[index];
	struct slot *next = pick_next(schedule, cpu);
	const enum task_state state = pick_prev_state(schedule, cpu, next);

	schedule->us += draw(schedule, PAUSE_ODDS) ? 1 + draw(schedule, LONGEST_GAP_US) : PAUSE_US;
	*event = (struct task_switch){
		.ns = schedule->us * NS_PER_US,
		.cpu = index,
		.prev = cpu->current->task,
		.next = next->task,
		.prev_state = state,
	};
	if (state == STATE_ZOMBIE || state == STATE_DEAD) {
		event->heir = FIRST_APP_PID + schedule->plan.apps + schedule->totals.exits++;
		cpu->current->task.pid = event->heir;
	}
	enter(schedule, cpu, next);
	schedule->totals.switches++;
	return true;
}

struct totals schedule_totals(const Schedule *schedule)
{
	return schedule->totals;
}
