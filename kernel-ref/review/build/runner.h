/*
 * A testbed is everything that one command runs of one build. It starts runners (see build.h), and
 * gathers from them which lines have run and what has gone wrong.
 *
 * A topic is a part of that work, such as one question. A trouble is a reason not to trust a
 * topic's answers: the code has faulted, hit a WARN or BUG, or reached a stub that nobody has
 * reviewed for that topic. The reviewed ones are in stubs.txt.
 */
#pragma once

#include <stdint.h>

#include "kernel-ref/harness/protocol.h"
#include "kernel-ref/review/build/build.h"

struct testbed {
	const struct kernel_build *build;
	char *counts; /* the folder in which runners leave the counts of lines */
	GHashTable *reviewed_stubs;
	GMutex lock;
	GPtrArray *failures[REF_TOPICS];  /* sentences */
	GPtrArray *new_stubs[REF_TOPICS]; /* names; those of variables are under the boot */
	GString *assembly_run;		  /* a line for each address */
};

/* The names of the topics, as stubs.txt has them. The questions follow the first two. */
extern const char *const topic_names[REF_TOPICS];

/* The last is for a sequence that is only told. It may reach what any other topic may. */
enum {
	TOPIC_STORY = REF_TOPICS - 1
};

struct testbed *testbed_new(const struct kernel_build *build, GError **error);

/* Its runners must have been stopped. */
void testbed_free(struct testbed *testbed);

/* Whether the topic or the boot has reached a new stub, so that its answers may be wrong. */
bool testbed_is_void(struct testbed *testbed, uint32_t topic);

/* Takes the sentence. */
void testbed_add_failure(struct testbed *testbed, uint32_t topic, char *sentence);

/* The topic's troubles as one text, or NULL if it has none. */
char *testbed_troubles(const struct testbed *testbed, uint32_t topic);

struct runner;

/* A runner that cannot start is one that fails at every message. */
struct runner *runner_start(struct testbed *testbed);
void runner_stop(struct runner *runner);

/* Messages wait until an answer is asked for, or until runner_flush(). */
void runner_send(struct runner *runner, enum ref_message message, const void *data, size_t size);
void runner_flush(struct runner *runner);

/* Reads the next answer. If it has failed, notes that under the topic, and returns false. */
bool runner_receive(struct runner *runner, uint32_t topic, void *answer, size_t size);
