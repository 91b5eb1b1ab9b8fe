/*
 * A fixed set of questions that any kernel, real or modelled, can answer. They cover what a search
 * does not: boot options, other CPUs, PR_GET_SPECULATION_CTRL, store bypass, bad arguments, idle
 * states and guests.
 *
 * A question is a short script of steps for a kernel that was booted in a given way. A reply is
 * what the kernel did at one step, and an answer is the list of its replies. The files in
 * kernel-ref/answers hold the answers of real kernel code, and the tests hold the models to them.
 */
#pragma once

#include "sim/verify/world.h"

/* Boots a kernel, or a family of them. */
struct booter {
	struct kernel (*boot)(const struct booter *booter, const struct hardware *hardware,
			      const char *cmdline);
	const void *data;
};

/* What a reply shows beyond enum aspect. There, ASPECT_IBPB is a count. */
enum {
	REPLY_MSR = ASPECT_COUNT, /* ASPECT_SPEC_CTRL is the kernel's cached value */
	REPLY_EXTRAS,		  /* plus enum extra; EXTRA_BARRIER stays 0 */
	REPLY_ASPECTS = REPLY_EXTRAS + EXTRA_COUNT,
};

struct reply {
	char step[48];
	const char *detail; /* which of its kind the step is, or NULL */
	int32_t aspects[REPLY_ASPECTS];
};

struct answer {
	char *question;
	char *idle_states; /* or NULL */
	GArray *replies;   /* one for each step */
	bool independent;  /* no reply differs just because an earlier one does */
};

/*
 * An array of struct answer. `walks` adds long random sequences, whose answers only a machine
 * would want to compare.
 */
GPtrArray *answers_of(const struct booter *booter, bool walks);

/* The index of the first reply that differs, or -1. It is 0 if the idle states do. */
int32_t answer_first_difference(const struct answer *one, const struct answer *other);

/*
 * A line "QUESTION: REPLIES" for each. A reply is an I for each IBPB that the step issued, the
 * value of SPEC_CTRL after it, /N if that is only the cache and the MSR holds N, a w for each
 * write to it, and =N if the step returned something other than 0. Then come F for an RSB fill,
 * C for a single RSB entry, P for an IPI, L for late interrupts and S for a stale cache.
 *
 * Idle states come first, in brackets: name, exit latency, residency, and T if the mm is dropped.
 */
char *answers_text(const GPtrArray *answers);
