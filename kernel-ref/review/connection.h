/*
 * A connection puts the engine's requests to one boot of real kernel code. Replies are cached, so
 * each distinct request reaches a runner only once. Any thread may ask.
 *
 * The fixed questions need hundreds of boots, so the connections of a switchboard share a few
 * runners, which boot anew when they change from one connection to another.
 */
#pragma once

#include "kernel-ref/review/build/runner.h"

struct switchboard;
struct connection;

struct switchboard *switchboard_new(struct testbed *testbed);

/* Closes its connections, and stops its runners. */
void switchboard_free(struct switchboard *switchboard);

/*
 * From a failure on, every answer is empty, so a search runs out of states. The testbed says why.
 */
bool switchboard_has_failed(struct switchboard *switchboard);

struct connection *connection_open(struct switchboard *switchboard, uint32_t features,
				   const char *cmdline);

/* All zero if the boot has failed. There are at most MAX_IDLE_STATES idle states. */
const struct ref_started *connection_boot(const struct connection *connection);

void connection_ask(struct connection *connection, const struct ref_request *request,
		    struct ref_answer *answer);
