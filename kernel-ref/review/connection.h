/*
 * A connection talks to one runner process (see build.h), which has booted with one CPU and one
 * command line. Replies are cached, so each distinct request reaches the runner only once. Any
 * thread may ask.
 */
#pragma once

#include <stdint.h>

#include "kernel-ref/harness/protocol.h"
#include "kernel-ref/review/build.h"

struct connection;

/* A runner that cannot start or boot is a connection that has failed. */
struct connection *connection_open(struct kernel_build *build, uint32_t features,
				   const char *cmdline);

/* All zero if the boot has failed. There are at most MAX_IDLE_STATES idle states. */
const struct ref_choices *connection_choices(const struct connection *connection);

/* Once any runner of the build has failed, every reply is empty, so a search runs out of states. */
void connection_ask(struct connection *connection, const struct ref_request *request,
		    struct ref_reply *reply);

/* Notes which functions have run, frees the connection, and reports its failure if it had one. */
bool connection_close(struct connection *connection, GError **error);
