#include "sim/live/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include "sim/live/pinned.h"
#include "sim/live/protection.h"

enum {
	READ_END,
	WRITE_END
};

enum {
	ORDERS = MAX_RING_SIZE, /* to the first process; those below lead to each process */
	ANSWERS,
	PIPES
};

enum {
	UNTIMED_LAPS = 20,
	PATIENCE_MS = 30000
};

struct ring {
	uint32_t size;
	pid_t members[MAX_RING_SIZE];
	int pipes[PIPES][2];
};

/*
 * Each process has a chain of its own, as forks share their addresses and would train each other.
 * A chain is entered part of the way along.
 */
#ifdef __x86_64__
#define SITE_SIZE 16
__attribute__((noinline)) static void take_branches(uint32_t member, uint32_t sites)
{
	uintptr_t target =
		((uintptr_t)member * (MAX_BRANCH_SITES + 1) + MAX_BRANCH_SITES - sites) * SITE_SIZE;

	__asm__ volatile("lea 1f(%%rip), %%rdx; add %%rdx, %0; notrack jmp *%0; .balign %c3; 1:\n"
			 ".rept %c1\n"
			 ".rept %c2; lea 2f(%%rip), %0; notrack jmp *%0; .balign %c3; 2:\n.endr\n"
			 "jmp 3f; .balign %c3\n"
			 ".endr; 3:"
			 : "+a"(target)
			 : "i"(MAX_RING_SIZE), "i"(MAX_BRANCH_SITES), "i"(SITE_SIZE)
			 : "rdx", "cc");
}
#else
static void take_branches(uint32_t member G_GNUC_UNUSED, uint32_t sites G_GNUC_UNUSED)
{
}
#endif

static bool take(const struct ring *ring, uint32_t pipe, void *bytes, size_t size)
{
	return read(ring->pipes[pipe][READ_END], bytes, size) == (ssize_t)size;
}

static bool give(const struct ring *ring, uint32_t pipe, const void *bytes, size_t size)
{
	return write(ring->pipes[pipe][WRITE_END], bytes, size) == (ssize_t)size;
}

static bool pass_on(const struct ring *ring, uint32_t member, uint32_t sites)
{
	if (sites)
		take_branches(member, sites);
	return give(ring, (member + 1) % ring->size, &sites, sizeof(sites));
}

static bool lead_laps(const struct ring *ring, uint32_t count, uint32_t sites)
{
	while (count && pass_on(ring, 0, sites) && take(ring, 0, &sites, sizeof(sites)))
		count--;
	return count == 0;
}

/* Answers each order with the time of a lap, or with minus an errno. */
static void lead(const struct ring *ring)
{
	for (struct laps laps; take(ring, ORDERS, &laps, sizeof(laps));) {
		bool ok = protection_set(&real_controls, PROTECTION_IBPB, laps.flagged) &&
			  lead_laps(ring, UNTIMED_LAPS, laps.branch_sites);
		const double start = clock_ns(CLOCK_MONOTONIC);

		ok = ok && lead_laps(ring, laps.count, laps.branch_sites);

		const double answer =
			ok ? (clock_ns(CLOCK_MONOTONIC) - start) / laps.count : -errno;

		give(ring, ANSWERS, &answer, sizeof(answer));
	}
}

static _Noreturn void be_member(const struct ring *ring, uint32_t member)
{
	uint32_t sites = 0;

	protection_set(&real_controls, PROTECTION_IBPB, false);
	if (member == 0)
		lead(ring);
	else
		while (take(ring, member, &sites, sizeof(sites)) && pass_on(ring, member, sites))
			;
	_exit(0);
}

/* Under the default policy a woken process may preempt its waker, which adds switches. */
static bool add_member(struct ring *ring, uint32_t member, uint32_t cpu)
{
	ring->members[member] = pinned_fork(cpu, SCHED_BATCH);
	if (ring->members[member] == 0)
		be_member(ring, member);
	return ring->members[member] > 0;
}

struct ring *ring_start(uint32_t size, uint32_t cpu, GError **error)
{
	struct ring *ring = g_new0(struct ring, 1);
	bool ok = true;

	ring->size = size;
	for (uint32_t i = 0; i < PIPES; i++) {
		ring->pipes[i][READ_END] = ring->pipes[i][WRITE_END] = -1;
		ok = ok && pipe2(ring->pipes[i], O_CLOEXEC) == 0;
	}
	for (uint32_t member = 0; ok && member < size; member++)
		ok = add_member(ring, member, cpu);
	if (ok)
		return ring;
	fail_errno(error, "start", "processes that are pinned to one CPU");
	ring_stop(ring);
	return NULL;
}

static double cpu_time_ns(const struct ring *ring)
{
	double total = 0;
	clockid_t clock;

	for (uint32_t member = 0; member < ring->size; member++)
		if (clock_getcpuclockid(ring->members[member], &clock) == 0)
			total += clock_ns(clock);
	return total;
}

bool ring_time(struct ring *ring, struct laps laps, struct lap_time *time, GError **error)
{
	struct pollfd answer = { ring->pipes[ANSWERS][READ_END], POLLIN, 0 };
	const double used = cpu_time_ns(ring);

	if (!give(ring, ORDERS, &laps, sizeof(laps)) || poll(&answer, 1, PATIENCE_MS) <= 0 ||
	    !take(ring, ANSWERS, &time->ns, sizeof(time->ns)))
		return fail(error, "a process that was being timed has stopped");
	if (time->ns <= 0)
		return fail(error, "PR_SET_SPECULATION_CTRL failed: %s",
			    g_strerror((int)-time->ns));
	time->cpu_share = (cpu_time_ns(ring) - used) / (time->ns * (laps.count + UNTIMED_LAPS));
	return true;
}

void ring_stop(struct ring *ring)
{
	if (!ring)
		return;
	for (uint32_t member = 0; member < ring->size; member++)
		pinned_end(ring->members[member]);
	for (uint32_t i = 0; i < PIPES; i++) {
		close(ring->pipes[i][READ_END]);
		close(ring->pipes[i][WRITE_END]);
	}
	g_free(ring);
}
