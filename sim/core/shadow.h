/*
 * A shadow predictor records who has trained a CPU's branch predictor since the last IBPB. A task
 * trains the predictor simply by running. No policy can see this record, so the engine can use it
 * to judge them all.
 *
 * To judge a task it is enough to know, for each class of trainer, whether none, one or several
 * parties (see roles.h) have run. All rows see the same trainers and differ only in when they
 * flush. So if there is just one, it is the latest, and two bit sets hold the answer for every row
 * at once.
 */
#pragma once

#include "sim/core/roles.h"

/* One bit for each of the engine's rows. */
typedef uint32_t rowset;

struct training {
	party latest;
	rowset some;	/* trained since the row's last barrier */
	rowset several; /* by a party other than the latest, too */
};

struct shadow {
	struct training by[TRAINERS_COUNT]; /* by[TRAINERS_NONE] stays empty */
};

static inline void shadow_flush(struct shadow *shadow, rowset rows)
{
	for (uint32_t i = TRAINERS_SANDBOXES; i < TRAINERS_COUNT; i++) {
		shadow->by[i].some &= ~rows;
		shadow->by[i].several &= ~rows;
	}
}

/* The rows in which these trainers include a party other than `own`. */
static inline rowset training_foreign_to(const struct training *training, party own)
{
	return training->latest == own ? training->several : training->some;
}

static inline void training_add(struct training *training, party trainer, rowset all_rows)
{
	*training = (struct training){
		.latest = trainer,
		.some = all_rows,
		.several = training_foreign_to(training, trainer),
	};
}

static inline void shadow_train(struct shadow *shadow, party trainer, enum role role,
				rowset all_rows)
{
	training_add(&shadow->by[TRAINERS_ALL], trainer, all_rows);
	if (role & ROLE_SANDBOX)
		training_add(&shadow->by[TRAINERS_SANDBOXES], trainer, all_rows);
}

/* Makes all of the training count as foreign to every party. */
static inline void training_forget_latest(struct training *training)
{
	*training = (struct training){ IBPB_MM_NONE, training->some, training->some };
}

/* The mm is freed: its training stays, but is now foreign to every task. */
static inline void shadow_forget_mm(struct shadow *shadow, ibpb_mm mm)
{
	for (uint32_t i = TRAINERS_SANDBOXES; i < TRAINERS_COUNT; i++)
		if (shadow->by[i].latest == mm)
			training_forget_latest(&shadow->by[i]);
}
