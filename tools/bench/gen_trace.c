/*
 * gen_trace SWITCHES CPUS TASKS SEED: prints a random schedule as ftrace text. A quarter of the
 * switches go to idle, a tenth to a kworker, a quarter back to the CPU's last user task, and the
 * rest to any task named app-N. Such a schedule defeats the host's own branch predictor.
 */
#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

struct task {
	char name[16];
	int32_t pid;
	bool running;
};

struct cpu {
	struct task idle;
	struct task worker;
	struct task *current;
	struct task *last_app;
};

static struct task *pick(GRand *random, struct cpu *cpu, struct task *apps, int32_t app_count)
{
	for (;;) {
		const int32_t percent = g_rand_int_range(random, 0, 100);
		struct task *task = &apps[g_rand_int_range(random, 0, app_count)];

		if (percent < 25)
			task = &cpu->idle;
		else if (percent < 35)
			task = &cpu->worker;
		else if (percent < 60 && cpu->last_app)
			task = cpu->last_app;
		if (!task->running)
			return task;
	}
}

static void switch_to(struct cpu *cpu, int32_t index, struct task *next, uint64_t us,
		      const char *state)
{
	struct task *prev = cpu->current ? cpu->current : &cpu->idle;

	printf("%16s-%-7d [%03d] d..2. %5" PRIu64 ".%06" PRIu64 ": sched_switch: prev_comm=%s "
	       "prev_pid=%d prev_prio=120 prev_state=%s ==> next_comm=%s next_pid=%d "
	       "next_prio=120\n",
	       prev->pid ? prev->name : "<idle>", prev->pid, index, us / 1000000, us % 1000000,
	       prev->name, prev->pid, prev->pid ? state : "R", next->name, next->pid);
	prev->running = false;
	next->running = true;
	cpu->current = next;
	if (next != &cpu->idle && next != &cpu->worker)
		cpu->last_app = next;
}

static void generate(int32_t switches, int32_t cpu_count, int32_t app_count, uint32_t seed)
{
	static const char *const states[] = { "R", "R+", "S", "D" };
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct cpu *cpus = g_new0(struct cpu, (size_t)cpu_count);
	struct task *apps = g_new0(struct task, (size_t)app_count);
	uint64_t us = 100000000;

	for (int32_t i = 0; i < cpu_count; i++) {
		g_snprintf(cpus[i].idle.name, sizeof(cpus[i].idle.name), "swapper/%d", i);
		g_snprintf(cpus[i].worker.name, sizeof(cpus[i].worker.name), "kworker/%d:1", i);
		cpus[i].worker.pid = 100 + i;
		cpus[i].idle.running = true;
	}
	for (int32_t i = 0; i < app_count; i++) {
		g_snprintf(apps[i].name, sizeof(apps[i].name), "app-%d", i);
		apps[i].pid = 10000 + i;
	}
	while (switches--) {
		const int32_t index = g_rand_int_range(random, 0, cpu_count);
		struct task *next = pick(random, &cpus[index], apps, app_count);

		us += (uint64_t)g_rand_int_range(random, 1, 21);
		switch_to(&cpus[index], index, next, us,
			  states[g_rand_int_range(random, 0, G_N_ELEMENTS(states))]);
	}
	g_free(cpus);
	g_free(apps);
}

int main(int argc, char **argv)
{
	static const gint64 limits[] = { INT32_MAX, 8192, 1000000, INT32_MAX };
	gint64 numbers[G_N_ELEMENTS(limits)];
	bool ok = argc == 1 + G_N_ELEMENTS(limits);

	for (size_t i = 0; ok && i < G_N_ELEMENTS(limits); i++)
		ok = g_ascii_string_to_signed(argv[1 + i], 10, 1, limits[i], &numbers[i], NULL);
	if (!ok) {
		fputs("usage: gen_trace SWITCHES CPUS TASKS SEED, each above 0\n", stderr);
		return 2;
	}
	generate((int32_t)numbers[0], (int32_t)numbers[1], (int32_t)numbers[2],
		 (uint32_t)numbers[3]);
	return fflush(stdout) != 0 || ferror(stdout);
}
