/*
 * Each run has a keeper: a child of ours that starts the command and adopts its orphans. All that
 * is below the keeper is the command's, which cannot be said of our own children, and the keeper
 * can still clear up if we are killed.
 */
#include "sim/live/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/base/interrupt.h"
#include "sim/live/descendants.h"
#include "sim/live/pinned.h"

enum {
	CENSUS_INTERVAL_MS = 10,
	REAP_INTERVAL_MS = 100,
	/* What is left behind has this long to obey SIGTERM, and then to die of SIGKILL. */
	TERM_PATIENCE_MS = 1000,
	KILL_PATIENCE_MS = 10000,
	QUOTED_BYTES = 300,
};

enum outcome {
	OUTCOME_LOST, /* the keeper did not get to the end */
	OUTCOME_ENDED,
	OUTCOME_NOT_PINNED,
	OUTCOME_NOT_PROTECTED,
	OUTCOME_NOT_STARTED,
	OUTCOME_STOPPED,
	OUTCOME_STRAYED,
	OUTCOME_SURVIVED,
};

/* The keeper and the command fill this in, in memory that they share with us. */
struct verdict {
	enum outcome outcome;
	int cause;  /* an errno */
	int status; /* as from wait() */
	struct rusage usage;
	double crossings;
};

struct attempt {
	const struct workload *workload;
	enum condition condition;
	bool with_census;
	sigset_t former_mask;
	int complaints; /* the command's standard error */
	int line;	/* to the other of us and the keeper; hanging up is the only message */
	struct verdict *verdict;
};

static _Noreturn void give_up(const struct attempt *attempt, enum outcome outcome)
{
	attempt->verdict->cause = errno;
	attempt->verdict->outcome = outcome;
	_exit(EXIT_FAILURE);
}

static _Noreturn void be_command(const struct attempt *attempt)
{
	const struct workload *workload = attempt->workload;
	const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (enum protection each = 0; each < PROTECTIONS; each++) {
		const enum condition wanted_in =
			each == PROTECTION_SSBD ? CONDITION_SSBD : CONDITION_FLAGGED;

		if (workload->can_choose[each] &&
		    !protection_set(workload->controls, each, attempt->condition == wanted_in))
			give_up(attempt, OUTCOME_NOT_PROTECTED);
	}
	if (!pinned_keep_on(0, workload->cpu))
		give_up(attempt, OUTCOME_NOT_PINNED);
	signal(SIGXFSZ, SIG_DFL);
	interrupt_release(&attempt->former_mask);
	/* In a group of its own, a script's `kill 0` does not reach us. */
	if (setpgid(0, 0) == 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
	    dup2(nothing, STDOUT_FILENO) >= 0 && dup2(attempt->complaints, STDERR_FILENO) >= 0)
		execvp(workload->words[0], (char *const *)workload->words);
	give_up(attempt, OUTCOME_NOT_STARTED);
}

static void drain(int signals)
{
	for (struct signalfd_siginfo caught; read(signals, &caught, sizeof(caught)) > 0;)
		;
}

/* Returns when the command's first process ends or stops, or when the line is hung up. */
static enum outcome watch(const struct attempt *attempt, pid_t command, int child_signals,
			  struct census *census)
{
	struct pollfd events[] = { { attempt->line, POLLIN, 0 }, { child_signals, POLLIN, 0 } };

	while (!events[0].revents) {
		poll(events, G_N_ELEMENTS(events), attempt->with_census ? CENSUS_INTERVAL_MS : -1);
		drain(child_signals);
		for (int child, status; (child = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;)
			if (child == command) {
				attempt->verdict->status = status;
				return WIFSTOPPED(status) ? OUTCOME_STOPPED : OUTCOME_ENDED;
			}
		if (attempt->with_census)
			census_take(census, attempt->workload->cpu);
	}
	return OUTCOME_LOST;
}

static bool has_children(void)
{
	pid_t child;

	while ((child = waitpid(-1, NULL, WNOHANG)) > 0)
		;
	return child == 0;
}

/* SIGKILL is repeated, for what was forked meanwhile. Returns whether all are gone. */
static bool end_descendants(int number, int64_t patience_ms, int child_signals)
{
	const int64_t deadline = g_get_monotonic_time() + patience_ms * 1000;

	for (bool is_first = true; has_children(); is_first = false) {
		if (g_get_monotonic_time() > deadline)
			return false;
		if (is_first || number == SIGKILL)
			descendants_signal(number);
		poll(&(struct pollfd){ child_signals, POLLIN, 0 }, 1, REAP_INTERVAL_MS);
		drain(child_signals);
	}
	return true;
}

/* The signals that would end it stay blocked, as we blocked them. */
static _Noreturn void be_keeper(const struct attempt *attempt)
{
	struct verdict *verdict = attempt->verdict;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, NULL);

	const int child_signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);

	if (child_signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1UL, 0UL, 0UL, 0UL) != 0)
		give_up(attempt, OUTCOME_NOT_STARTED);

	/* Until it has pinned itself, a census would take the command to have strayed. */
	int started[2];
	const pid_t command = pipe2(started, O_CLOEXEC) == 0 ? fork() : -1;

	if (command < 0)
		give_up(attempt, OUTCOME_NOT_STARTED);
	if (command == 0)
		be_command(attempt);
	close(started[1]);
	poll(&(struct pollfd){ started[0], POLLIN, 0 }, 1, -1);

	struct census census = census_new();
	enum outcome outcome = watch(attempt, command, child_signals, &census);

	if (!end_descendants(SIGTERM, TERM_PATIENCE_MS, child_signals) &&
	    !end_descendants(SIGKILL, KILL_PATIENCE_MS, child_signals))
		outcome = OUTCOME_SURVIVED;
	else if (census.has_strayed)
		outcome = OUTCOME_STRAYED;
	getrusage(RUSAGE_CHILDREN, &verdict->usage);
	verdict->crossings = census_crossings(&census);
	census_clear(&census);
	if (verdict->outcome == OUTCOME_LOST)
		verdict->outcome = outcome;
	_exit(0);
}

/* It is readable once a signal waits that will end us as soon as it is released. */
static int open_endings(const sigset_t *former_mask)
{
	sigset_t held;

	pthread_sigmask(SIG_BLOCK, NULL, &held);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (sigismember(former_mask, number) == 1 ||
		    (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN))
			sigdelset(&held, number);
	}
	return signalfd(-1, &held, SFD_CLOEXEC);
}

static bool keep(struct attempt *attempt, GError **error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return fail_errno(error, "start", "the command");

	const pid_t keeper = fork();

	if (keeper < 0)
		fail_errno(error, "start", "the command");
	attempt->line = ends[keeper == 0];
	close(ends[keeper != 0]);
	if (keeper == 0)
		be_keeper(attempt);

	const int endings = open_endings(&attempt->former_mask);
	struct pollfd events[] = { { attempt->line, POLLIN, 0 }, { endings, POLLIN, 0 } };

	while (poll(events, G_N_ELEMENTS(events), -1) < 0 && errno == EINTR)
		;
	close(attempt->line);
	close(endings);
	return keeper > 0 &&
	       (waitpid(keeper, NULL, 0) == keeper || fail_errno(error, "wait for", "the command"));
}

/* The end of the command's standard error as part of one line, or "". */
static char *last_words(int complaints)
{
	char bytes[QUOTED_BYTES + 1] = { 0 };
	const off_t size = lseek(complaints, 0, SEEK_END);
	const off_t start = MAX(size - QUOTED_BYTES, 0);

	if (pread(complaints, bytes, QUOTED_BYTES, start) <= 0 ||
	    !*g_strstrip(g_strdelimit(bytes, "\r\n\t", ' ')))
		return g_strdup("");
	return g_strconcat("; it said: ", start ? "..." : "", bytes, NULL);
}

static bool judge(const struct attempt *attempt, GError **error)
{
	const struct verdict *verdict = attempt->verdict;
	const char *program = attempt->workload->words[0];
	g_autofree char *said = last_words(attempt->complaints);

	switch (verdict->outcome) {
	case OUTCOME_LOST:
		return fail(error, "the run of %s was interrupted", program);
	case OUTCOME_NOT_PINNED:
		return fail(error, "cannot pin %s to CPU %u: %s", program, attempt->workload->cpu,
			    g_strerror(verdict->cause));
	case OUTCOME_NOT_PROTECTED:
		return fail(error, "PR_SET_SPECULATION_CTRL failed: %s",
			    g_strerror(verdict->cause));
	case OUTCOME_NOT_STARTED:
		return fail(error, "cannot run %s: %s", program, g_strerror(verdict->cause));
	case OUTCOME_STOPPED:
		return fail(error, "%s was stopped, as it is if it tries to use the terminal%s",
			    program, said);
	case OUTCOME_STRAYED:
		return fail(error,
			    "%s chooses its own CPUs, but must stay on the one that it is given",
			    program);
	case OUTCOME_SURVIVED:
		return fail(error, "%s left a process running that cannot be killed", program);
	case OUTCOME_ENDED:
		break;
	}
	if (WIFSIGNALED(verdict->status))
		return fail(error, "%s was killed by signal %d (%s)%s", program,
			    WTERMSIG(verdict->status), g_strsignal(WTERMSIG(verdict->status)),
			    said);
	return WEXITSTATUS(verdict->status) == 0 ||
	       fail(error, "%s exited with status %d%s", program, WEXITSTATUS(verdict->status),
		    said);
}

static struct workload_usage usage_of(const struct verdict *verdict,
				      const struct neighbours_usage *neighbours, double wall_ns)
{
	const double cpu_ns = rusage_cpu_ns(&verdict->usage);
	/* If other work shared the CPU, the waker interrupted that for its share of the time. */
	const double busy_ns = MAX(wall_ns - neighbours->cpu_ns, cpu_ns);

	return (struct workload_usage){
		.wall_ns = wall_ns,
		.cpu_ns = cpu_ns,
		.switches = rusage_switches(&verdict->usage),
		.crossings = verdict->crossings,
		.idle_spells = neighbours->filler_spells,
		.interruptions = neighbours->busy_wakes * cpu_ns / busy_ns,
		.wake_ns = neighbours->wake_ns,
	};
}

static bool run_among_neighbours(struct attempt *attempt, struct workload_usage *usage,
				 GError **error)
{
	static const enum waker wakers[CONDITIONS] = {
		[CONDITION_PLAIN_WAKER] = WAKER_PLAIN, [CONDITION_FLAGGED_WAKER] = WAKER_FLAGGED
	};
	const double start = clock_ns(CLOCK_MONOTONIC);
	struct neighbours neighbours;
	struct neighbours_usage beside;
	const bool ok =
		neighbours_start(&neighbours, attempt->workload->controls, attempt->workload->cpu,
				 wakers[attempt->condition], error) &&
		keep(attempt, error) && judge(attempt, error);
	const double wall_ns = clock_ns(CLOCK_MONOTONIC) - start;

	if (!neighbours_stop(&neighbours, &beside, ok ? error : NULL) || !ok)
		return false;
	*usage = usage_of(attempt->verdict, &beside, wall_ns);
	return true;
}

bool workload_run(const struct workload *workload, enum condition condition, bool with_census,
		  struct workload_usage *usage, GError **error)
{
	struct attempt attempt = { workload, condition, with_census,
				   .complaints = memfd_create("stderr", MFD_CLOEXEC) };

	if (attempt.complaints < 0)
		return fail_errno(error, "make", "a file for the command's errors");
	attempt.verdict = mmap(NULL, sizeof(*attempt.verdict), PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	bool ok = attempt.verdict != MAP_FAILED || fail_errno(error, "map", "shared memory");

	if (ok) {
		/* If it were ignored, children would vanish together with what they used. */
		signal(SIGCHLD, SIG_DFL);
		attempt.former_mask = interrupt_hold();
		ok = run_among_neighbours(&attempt, usage, error);
		interrupt_release(&attempt.former_mask);
		munmap(attempt.verdict, sizeof(*attempt.verdict));
	}
	close(attempt.complaints);
	return ok;
}

char *workload_name(const struct workload *workload)
{
	return g_strcanon(g_path_get_basename(workload->words[0]),
			  G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-._", '_');
}
