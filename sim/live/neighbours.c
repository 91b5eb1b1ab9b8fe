#include "sim/live/neighbours.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sim/live/pinned.h"

enum {
	WAKE_INTERVAL_NS = 100000
};

struct neighbours_board {
	atomic_bool filler_has_run;
	atomic_uint_fast64_t wakes;
	atomic_uint_fast64_t busy_wakes;
	atomic_int refusal; /* the errno of the waker's request for its flag */
};

static _Noreturn void be_filler(struct neighbours_board *board, pid_t parent)
{
	while (getppid() == parent)
		board->filler_has_run = true;
	_exit(0);
}

/*
 * Since Linux 6.12, a task that wakes preempts the running one at once only if it has the shorter
 * time slice. Older kernels ignore the request, and the wakes are counted in any case.
 */
static void ask_for_short_slice(void)
{
	/* The kernel's struct sched_attr, which the C library declares only since glibc 2.41. */
	const struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attributes = { .size = sizeof(attributes),
			 .policy = SCHED_OTHER,
			 .nice = getpriority(PRIO_PROCESS, 0),
			 .runtime = WAKE_INTERVAL_NS };

	syscall(SYS_sched_setattr, 0, &attributes, 0U);
}

static _Noreturn void be_waker(struct neighbours_board *board, const struct controls *controls,
			       bool is_flagged)
{
	if (!protection_set(controls, PROTECTION_IBPB, is_flagged)) {
		board->refusal = errno;
		_exit(0);
	}
	ask_for_short_slice();
	prctl(PR_SET_TIMERSLACK, 1UL, 0UL, 0UL, 0UL);
	for (;;) {
		nanosleep(&(struct timespec){ .tv_nsec = WAKE_INTERVAL_NS }, NULL);
		board->wakes++;
		board->busy_wakes += !atomic_exchange(&board->filler_has_run, false);
	}
}

bool neighbours_start(struct neighbours *neighbours, const struct controls *controls, uint32_t cpu,
		      enum waker waker, GError **error)
{
	const pid_t parent = getpid();
	struct neighbours_board *board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE,
					      MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	*neighbours = (struct neighbours){ 0 };
	if (board == MAP_FAILED)
		return fail_errno(error, "map", "shared memory");
	neighbours->board = board;
	neighbours->filler = pinned_fork(cpu, SCHED_IDLE);
	if (neighbours->filler == 0) {
		/* It may have inherited the flag. Without a choice, this does nothing. */
		protection_set(controls, PROTECTION_IBPB, false);
		be_filler(board, parent);
	}
	if (neighbours->filler > 0 && waker != WAKER_NONE) {
		neighbours->waker = pinned_fork(cpu, SCHED_OTHER);
		if (neighbours->waker == 0)
			be_waker(board, controls, waker == WAKER_FLAGGED);
	}
	return (neighbours->filler > 0 && neighbours->waker >= 0) ||
	       fail_errno(error, "start", "processes that are pinned to one CPU");
}

bool neighbours_stop(struct neighbours *neighbours, struct neighbours_usage *usage, GError **error)
{
	/* At its own priority, a busy CPU would keep it waiting for its turn to die. */
	if (neighbours->filler > 0)
		sched_setscheduler(neighbours->filler, SCHED_OTHER, &(struct sched_param){ 0 });

	const struct rusage waker = pinned_end(neighbours->waker);
	const struct rusage filler = pinned_end(neighbours->filler);
	struct neighbours_board *board = neighbours->board;

	*usage = (struct neighbours_usage){ 0 };
	if (!board)
		return true;

	const int refusal = board->refusal;
	const uint64_t wakes = board->wakes;

	usage->cpu_ns = rusage_cpu_ns(&filler) + rusage_cpu_ns(&waker);
	usage->filler_spells = rusage_switches(&filler);
	usage->busy_wakes = (double)board->busy_wakes;
	usage->wake_ns = wakes ? rusage_cpu_ns(&waker) / (double)wakes : 0;
	munmap(board, sizeof(*board));
	return !refusal || fail(error, "PR_SET_SPECULATION_CTRL failed: %s", g_strerror(refusal));
}
