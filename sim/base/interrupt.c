#include "sim/base/interrupt.h"

#include <glib.h>
#include <unistd.h>

static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU };
static struct leftover *leftovers;
static pid_t owner; /* a forked child must leave its parent's files alone */

static sigset_t ending_set(void)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		sigaddset(&set, endings[i]);
	return set;
}

/* The program then dies of the signal, so that a shell's loop around it stops too. */
static void on_ending(int number)
{
	for (const struct leftover *file = leftovers; file && getpid() == owner; file = file->next)
		unlink(file->path);
	signal(number, SIG_DFL);
	raise(number);
}

void interrupt_catch(void)
{
	const struct sigaction action = { .sa_handler = on_ending, .sa_mask = ending_set() };
	struct sigaction former;

	owner = getpid();
	/* What is ignored, as under nohup, stays so. */
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		if (sigaction(endings[i], NULL, &former) == 0 && former.sa_handler != SIG_IGN)
			sigaction(endings[i], &action, NULL);
}

sigset_t interrupt_hold(void)
{
	const sigset_t set = ending_set();
	sigset_t former;

	pthread_sigmask(SIG_BLOCK, &set, &former);
	return former;
}

void interrupt_release(const sigset_t *former)
{
	pthread_sigmask(SIG_SETMASK, former, NULL);
}

void interrupt_add_leftover(struct leftover *leftover)
{
	leftover->next = leftovers;
	leftovers = leftover;
}

void interrupt_drop_leftover(const struct leftover *leftover)
{
	struct leftover **link = &leftovers;

	while (*link != leftover)
		link = &(*link)->next;
	*link = leftover->next;
}
