/*
 * A stand-in for a machine with IBPB, STIBP and SSBD, whose costs are known. With LD_PRELOAD it
 * gets into ibpbsim and into every process that calibrate starts. tools/bench/calibrate uses it.
 *
 *	STAND_IN_FOLDER		holds what sysfs is to say, and a file `cpu` of 4,096 zeros
 *	STAND_IN_BARRIER_NS	what a barrier takes
 *	STAND_IN_STIBP, STAND_IN_SSBD	the factors by which they slow a process down
 *
 * It follows Linux's rule: the process that comes in pays for a barrier if the last one to run was
 * another, and either of them is flagged. A process finds that out as it returns from one of the
 * calls below. So the barriers are counted in a way that has nothing in common with calibrate's.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/prctl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	SLOWDOWN_INTERVAL_NS = 1000000
};

/* The flags are kept in the environment, so that they last over fork and exec. */
static const char *const flag_variables[] = { [PR_SPEC_STORE_BYPASS] = "STAND_IN_HAS_SSBD",
					      [PR_SPEC_INDIRECT_BRANCH] = "STAND_IN_IS_FLAGGED" };

static _Atomic int64_t *last_to_run; /* a process's id, which is negative if it is flagged */
static int64_t self;
static double barrier_ns;
static double slowdown;
static _Thread_local double next_slowdown_ns;
static _Thread_local double slowed_until_ns;

static double setting(const char *name, double otherwise)
{
	const char *text = getenv(name);

	return text ? strtod(text, NULL) : otherwise;
}

static double time_ns(clockid_t clock)
{
	struct timespec time = { 0 };

	clock_gettime(clock, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void spin(clockid_t clock, double ns)
{
	for (const double end = time_ns(clock) + ns; time_ns(clock) < end;)
		;
}

static void read_flags(void)
{
	const bool is_flagged = setting(flag_variables[PR_SPEC_INDIRECT_BRANCH], 0) > 0;
	const bool has_ssbd = setting(flag_variables[PR_SPEC_STORE_BYPASS], 0) > 0;

	self = is_flagged ? -getpid() : getpid();
	slowdown = (is_flagged ? setting("STAND_IN_STIBP", 1) : 1) *
		   (has_ssbd ? setting("STAND_IN_SSBD", 1) : 1);
	slowed_until_ns = time_ns(CLOCK_THREAD_CPUTIME_ID);
}

__attribute__((constructor)) static void start(void)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/cpu", getenv("STAND_IN_FOLDER"));

	const int file = open(path, O_RDWR);
	void *shared =
		mmap(NULL, sizeof(*last_to_run), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	if (shared == MAP_FAILED) {
		perror(path);
		_exit(EXIT_FAILURE);
	}
	close(file);
	barrier_ns = setting("STAND_IN_BARRIER_NS", 0);
	read_flags();
	pthread_atfork(NULL, NULL, read_flags);
	last_to_run = shared;
}

static void pay(void)
{
	const int64_t last = atomic_exchange(last_to_run, self);

	if (llabs(last) != llabs(self) && (last < 0 || self < 0)) {
		spin(CLOCK_MONOTONIC, barrier_ns);
		/* The slowdown leaves the barrier out, or that would cost more than is known. */
		slowed_until_ns += barrier_ns;
	}
	/* Every process reads this clock, so that doing so is no part of the slowdown. */
	if (time_ns(CLOCK_MONOTONIC) < next_slowdown_ns)
		return;
	spin(CLOCK_THREAD_CPUTIME_ID,
	     (slowdown - 1) * (time_ns(CLOCK_THREAD_CPUTIME_ID) - slowed_until_ns));
	slowed_until_ns = time_ns(CLOCK_THREAD_CPUTIME_ID);
	next_slowdown_ns = time_ns(CLOCK_MONOTONIC) + SLOWDOWN_INTERVAL_NS;
}

/* None of these has more than six arguments, each of which fits in a register. */
#define PAYS_ON_RETURN(name)                                                               \
	long paying_##name(long a, long b, long c, long d, long e, long f) __asm__(#name); \
	long paying_##name(long a, long b, long c, long d, long e, long f)                 \
	{                                                                                  \
		static long (*real)(long, long, long, long, long, long);                   \
                                                                                           \
		if (!real)                                                                 \
			*(void **)&real = dlsym(RTLD_NEXT, #name);                         \
                                                                                           \
		const long result = real(a, b, c, d, e, f);                                \
		const int cause = errno;                                                   \
                                                                                           \
		if (last_to_run)                                                           \
			pay();                                                             \
		errno = cause;                                                             \
		return result;                                                             \
	}

PAYS_ON_RETURN(read)
PAYS_ON_RETURN(write)
PAYS_ON_RETURN(writev)
PAYS_ON_RETURN(recv)
PAYS_ON_RETURN(send)
PAYS_ON_RETURN(poll)
PAYS_ON_RETURN(ppoll)
PAYS_ON_RETURN(epoll_wait)
PAYS_ON_RETURN(nanosleep)
PAYS_ON_RETURN(getppid)

int prctl(int option, unsigned long which, unsigned long control, unsigned long fourth,
	  unsigned long fifth);
int prctl(int option, unsigned long which, unsigned long control, unsigned long fourth,
	  unsigned long fifth)
{
	if (option == PR_GET_SPECULATION_CTRL)
		return PR_SPEC_PRCTL | PR_SPEC_ENABLE;
	if (option != PR_SET_SPECULATION_CTRL || which >= G_N_ELEMENTS(flag_variables))
		return (int)syscall(SYS_prctl, option, which, control, fourth, fifth);
	setenv(flag_variables[which], control == PR_SPEC_DISABLE ? "1" : "0", true);
	read_flags();
	return 0;
}

/* This is how ibpbsim reads sysfs. */
gboolean g_file_get_contents(const gchar *filename, gchar **contents, gsize *length, GError **error)
{
	static const char flaws[] = "/sys/devices/system/cpu/vulnerabilities/";
	gboolean (*real)(const gchar *, gchar **, gsize *, GError **);
	char path[PATH_MAX];

	*(void **)&real = dlsym(RTLD_NEXT, "g_file_get_contents");
	if (strncmp(filename, flaws, strlen(flaws)) != 0)
		return real(filename, contents, length, error);
	snprintf(path, sizeof(path), "%s/%s", getenv("STAND_IN_FOLDER"), filename + strlen(flaws));
	return real(path, contents, length, error);
}
