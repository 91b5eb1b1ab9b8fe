/* The census of a child that makes a known number of switches, and then waits to be looked at. */
#include <sched.h>
#include <unistd.h>

#include "sim/live/descendants.h"
#include "sim/live/pinned.h"
#include "tests/support/command.h"

enum {
	LAPS = 500
};

TestSuite(calibrate_census, .timeout = 120);

static int there[2];
static int back[2];

static gpointer echo(gpointer unused)
{
	for (char token; read(there[0], &token, 1) == 1 && write(back[1], &token, 1) == 1;)
		;
	return unused;
}

/* On one CPU, each side of a ping-pong is switched out once in a lap. */
static struct census census_of_ping_pong(bool between_threads, uint32_t cpu, uint32_t expected_cpu)
{
	struct census census = census_new();
	int done[2];
	char token = 0;

	cr_assert(pipe(there) == 0 && pipe(back) == 0 && pipe(done) == 0 && pinned_keep_on(0, cpu));

	const pid_t peer = between_threads ? -1 : pinned_fork(cpu, SCHED_OTHER);

	if (peer == 0) {
		echo(NULL);
		_exit(0);
	}

	const pid_t leader = pinned_fork(cpu, SCHED_OTHER);

	if (leader == 0) {
		if (between_threads)
			g_thread_new("echo", echo, NULL);
		for (uint32_t lap = 0; lap < LAPS; lap++)
			if (write(there[1], &token, 1) != 1 || read(back[0], &token, 1) != 1)
				_exit(1);
		if (write(done[1], &token, 1) == 1)
			pause();
		_exit(1);
	}
	cr_assert(leader > 0 && read(done[0], &token, 1) == 1);
	census_take(&census, expected_cpu);
	pinned_end(leader);
	pinned_end(peer);
	return census;
}

Test(calibrate_census, switches_between_processes_count_and_those_between_threads_do_not)
{
	const uint32_t cpu = pinned_choose_cpu();
	struct census processes = census_of_ping_pong(false, cpu, cpu);
	struct census threads = census_of_ping_pong(true, cpu, cpu);

	cr_expect_geq(census_crossings(&processes), 2 * (LAPS - 1));
	cr_expect_lt(census_crossings(&threads), LAPS);
	cr_expect_not(processes.has_strayed || threads.has_strayed);
	census_clear(&processes);
	census_clear(&threads);
}

Test(calibrate_census, a_process_on_another_cpu_is_noticed)
{
	const uint32_t cpu = pinned_choose_cpu();
	struct census census = census_of_ping_pong(false, cpu, cpu + 1);

	cr_expect(census.has_strayed);
	census_clear(&census);
}
