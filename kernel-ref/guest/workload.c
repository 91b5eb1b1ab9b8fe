/*
 * Work for the guest to record. It makes requests that are real, so it belongs in a guest.
 *
 *     workload random SEED        processes and threads that do all that bears on a barrier
 *     workload flagged COMMAND... runs the command after PR_SPEC_DISABLE
 *     workload filters            installs a few seccomp filters, which the JIT compiles
 *     workload vcpu               enters a guest of its own again and again
 */
#include <err.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/kvm.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	PROCESSES = 6,
	GENERATIONS = 8, /* of each, one after another, as a filter or a force lasts for life */
	MOST_THREADS = 3,
	MOVES = 60,
	FILTERS = 3,
	VCPU_RUNS = 200,
	PAGE = 4096,
	TICK_US = 10000,
};

static void request(unsigned long which, unsigned long control)
{
	prctl(PR_SET_SPECULATION_CTRL, which, control, 0UL, 0UL);
}

static void install_filter(unsigned long flags)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

	prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL);
	syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){ 1, &allow });
}

static void move_to(uint32_t choice)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(choice % (uint32_t)sysconf(_SC_NPROCESSORS_ONLN), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

static void run_program(uint32_t choice)
{
	/* A child of vfork() borrows the address space until its exec, which replay must see. */
	pid_t child;

	if (choice & 1)
		child = fork();
	else
		child = vfork(); /* NOLINT(*.vfork) */
	if (child == 0) {
		execl("/proc/self/exe", "workload", "flagged", NULL);
		_exit(EXIT_FAILURE);
	}
	waitpid(child, NULL, 0);
}

/* Whether the moves include PR_SPEC_IBPB_MODE, which is 3 in our patches. */
static bool with_modes;

static void make_move(unsigned int *seed)
{
	static const unsigned long filter_flags[] = { 0, SECCOMP_FILTER_FLAG_TSYNC,
						      SECCOMP_FILTER_FLAG_SPEC_ALLOW };
	const uint32_t kind = (uint32_t)rand_r(seed) % 400;
	const uint32_t choice = (uint32_t)rand_r(seed);

	if (kind < 1)
		request(PR_SPEC_INDIRECT_BRANCH, PR_SPEC_FORCE_DISABLE);
	else if (kind < 3)
		install_filter(filter_flags[choice % 3]);
	else if (kind < 5)
		run_program(choice);
	else if (kind < 15)
		request(PR_SPEC_STORE_BYPASS, choice & 1 ? PR_SPEC_DISABLE : PR_SPEC_ENABLE);
	else if (kind < 55)
		request(PR_SPEC_INDIRECT_BRANCH, choice % 3 ? PR_SPEC_ENABLE : PR_SPEC_DISABLE);
	else if (kind < 75)
		move_to(choice);
	else if (kind < 100 && with_modes)
		request(3, choice % 3);
	else if (kind < 150)
		sched_yield();
	else
		usleep(choice % 1500);
}

static void *make_moves(void *seed)
{
	for (uint32_t i = 0; i < MOVES; i++)
		make_move(seed);
	return NULL;
}

static void run_threads(unsigned int seed)
{
	const uint32_t count = 1 + (uint32_t)rand_r(&seed) % MOST_THREADS;
	unsigned int seeds[MOST_THREADS];
	pthread_t threads[MOST_THREADS];

	for (uint32_t i = 1; i < count; i++) {
		seeds[i] = (unsigned int)rand_r(&seed);
		if (pthread_create(&threads[i], NULL, make_moves, &seeds[i]) != 0)
			errx(EXIT_FAILURE, "cannot start a thread");
	}
	make_moves(&seed);
	for (uint32_t i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void run_random(unsigned int seed)
{
	for (uint32_t started = 0; started < PROCESSES * GENERATIONS; started++) {
		const unsigned int own_seed = (unsigned int)rand_r(&seed);

		if (started >= PROCESSES)
			wait(NULL);
		if (fork() == 0) {
			run_threads(own_seed);
			_exit(EXIT_SUCCESS);
		}
	}
	while (wait(NULL) > 0)
		;
}

/* Its guest starts at the reset vector, and halts there for ever. Each halt is an exit to here. */
static void run_vcpu(void)
{
	enum {
		HLT = 0xf4
	};
	static _Alignas(PAGE) uint8_t memory[PAGE];
	static const uint8_t code[] = { HLT, 0xeb, 0xfd };
	const struct kvm_userspace_memory_region top = { .guest_phys_addr = (1ULL << 32) - PAGE,
							 .memory_size = PAGE,
							 .userspace_addr = (uintptr_t)memory };
	const int machine = ioctl(open("/dev/kvm", O_RDWR), KVM_CREATE_VM, 0);
	const int vcpu = ioctl(machine, KVM_CREATE_VCPU, 0);

	memcpy(memory + PAGE - 16, code, sizeof(code));
	if (ioctl(machine, KVM_SET_USER_MEMORY_REGION, &top) != 0)
		err(EXIT_FAILURE, "cannot make a guest");
	for (uint32_t i = 0; i < VCPU_RUNS; i++)
		if (ioctl(vcpu, KVM_RUN, 0) != 0)
			err(EXIT_FAILURE, "cannot run the guest");
}

/*
 * A container in small: a cgroup, a PID namespace and a uid. It is born into the cgroup, or moves.
 */
static void run_tenant(bool is_born_there, const char *cgroup, uid_t uid, char **command)
{
	const int folder = open(cgroup, O_RDONLY | O_DIRECTORY);
	const uint64_t placement = is_born_there ? CLONE_INTO_CGROUP : 0;
	struct clone_args arguments = { .flags = CLONE_NEWPID | placement,
					.exit_signal = SIGCHLD,
					.cgroup = (uint32_t)folder };
	const long child = syscall(SYS_clone3, &arguments, sizeof(arguments));

	if (child > 0)
		return;
	if (child == 0 &&
	    (is_born_there || write(openat(folder, "cgroup.procs", O_WRONLY), "0", 1) == 1) &&
	    setuid(uid) == 0)
		execvp(*command, command);
	err(EXIT_FAILURE, "cannot start a tenant in %s", cgroup);
}

int main(int argc, char **argv)
{
	with_modes = argc == 3 && strcmp(argv[1], "modes") == 0;
	if (with_modes || (argc == 3 && strcmp(argv[1], "random") == 0)) {
		run_random((unsigned int)strtoul(argv[2], NULL, 10));
	} else if (argc >= 2 && strcmp(argv[1], "flagged") == 0) {
		request(PR_SPEC_INDIRECT_BRANCH, PR_SPEC_DISABLE);
		if (argv[2] && execvp(argv[2], argv + 2) != 0)
			err(EXIT_FAILURE, "cannot run %s", argv[2]);
	} else if (argc > 5 && strcmp(argv[1], "tenant") == 0) {
		run_tenant(strcmp(argv[2], "born") == 0, argv[3], (uid_t)strtoul(argv[4], NULL, 10),
			   argv + 5);
	} else if (argc >= 2 && strcmp(argv[1], "ticks") == 0) {
		while (usleep(TICK_US) == 0)
			;
	} else if (argc == 2 && strcmp(argv[1], "filters") == 0) {
		for (uint32_t i = 0; i < FILTERS; i++)
			install_filter(0);
	} else if (argc == 2 && strcmp(argv[1], "vcpu") == 0) {
		run_vcpu();
	} else {
		errx(EXIT_FAILURE,
		     "usage: workload random|modes SEED | flagged COMMAND... | filters | vcpu | "
		     "ticks | tenant born|moved CGROUP UID COMMAND...");
	}
	return EXIT_SUCCESS;
}
