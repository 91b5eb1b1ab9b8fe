/*
 * A note says what a replay had to assume, and lowers the accuracy of the rows that depend on it.
 * Unless its reach says that their bounds allow for it, it also takes their bounds away.
 */
#pragma once

#include "sim/trace/replay/replay.h"

struct reaches reaches_of(const struct replay_request *request);

/* Exposure depends on a row's barriers, and on all that the roles depend on. */
void reach_extend(struct reach *reach, uint32_t row, bool barriers, bool roles);

static inline struct reach bounded(struct reach reach)
{
	reach.bounded = reach.barriers;
	return reach;
}

/* Takes `text`. A note that touches no known figure is dropped. */
void add_note(struct replay *replay, struct reach reach, enum accuracy accuracy, char *text);

/* These add one only if it is `needed`, or `times` is not 0. A remark lowers no accuracy. */
void assume(struct replay *replay, bool needed, struct reach reach, const char *text);
void assume_times(struct replay *replay, uint64_t times, struct reach reach, const char *what,
		  const char *consequence);
void note_remark(struct replay *replay, bool needed, struct reach reach, const char *text);
