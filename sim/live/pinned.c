#include "sim/live/pinned.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

uint32_t pinned_choose_cpu(void)
{
	const int cpu = sched_getcpu();

	return (uint32_t)MAX(cpu, 0);
}

bool pinned_keep_on(pid_t process, uint32_t cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	return sched_setaffinity(process, sizeof(cpus), &cpus) == 0;
}

pid_t pinned_fork(uint32_t cpu, int policy)
{
	const pid_t parent = getpid();
	const pid_t child = fork();

	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL, 0UL, 0UL, 0UL);
		if (getppid() != parent)
			_exit(0);
	}
	if (child <= 0 || (pinned_keep_on(child, cpu) &&
			   sched_setscheduler(child, policy, &(struct sched_param){ 0 }) == 0))
		return child;

	const int cause = errno;

	pinned_end(child);
	errno = cause;
	return -1;
}

struct rusage pinned_end(pid_t child)
{
	struct rusage usage = { 0 };

	if (child > 0 && kill(child, SIGKILL) == 0)
		wait4(child, NULL, 0, &usage);
	return usage;
}

double clock_ns(clockid_t clock)
{
	struct timespec time = { 0 };

	clock_gettime(clock, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

double rusage_cpu_ns(const struct rusage *usage)
{
	return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1e9 +
	       (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1e3;
}

double rusage_switches(const struct rusage *usage)
{
	return (double)(usage->ru_nvcsw + usage->ru_nivcsw);
}
