#include "kernel-ref/review/machine/pair.h"

void pair_open(struct pair *pair, struct testbed *before, struct testbed *after)
{
	*pair = (struct pair){ { before, after },
			       .runners = { runner_start(before), runner_start(after) } };
}

void pair_close(struct pair *pair)
{
	for (enum side side = 0; side < SIDES; side++)
		runner_stop(pair->runners[side]);
}

/* The two runners work at the same time. */
static void send_to_both(struct pair *pair, enum ref_message message, const void *data, size_t size)
{
	for (enum side side = 0; side < SIDES; side++) {
		runner_send(pair->runners[side], message, data, size);
		runner_flush(pair->runners[side]);
	}
}

bool pair_select(struct pair *pair, const struct processor *processor, const char *cmdline,
		 uint64_t outcomes[SIDES])
{
	struct ref_boot boot = { .processor = processor->identity };
	bool ok = true;

	g_strlcpy(boot.cmdline, cmdline, sizeof(boot.cmdline));
	send_to_both(pair, REF_MESSAGE_SELECT, &boot, sizeof(boot));
	for (enum side side = 0; side < SIDES; side++) {
		struct ref_selection selection;

		ok &= runner_receive(pair->runners[side], REF_TOPIC_BOOT, &selection,
				     sizeof(selection));
		outcomes[side] = selection.outcome;
		pair->promises[side].processor = processor;
	}
	return ok;
}

bool pair_start(struct pair *pair)
{
	bool ok = true;

	send_to_both(pair, REF_MESSAGE_START, NULL, 0);
	for (enum side side = 0; side < SIDES; side++) {
		struct ref_started *started = &pair->started[side];

		ok &= runner_receive(pair->runners[side], REF_TOPIC_BOOT, started,
				     sizeof(*started));
		started->sysfs[sizeof(started->sysfs) - 1] = '\0';
		pair->promises[side].claims = claims_in(started->sysfs);
		pair->promises[side].siblings = started->siblings;
	}
	return ok;
}

void pair_send(struct pair *pair, const struct ref_action *action, const uint32_t from[SIDES])
{
	for (enum side side = 0; side < SIDES; side++) {
		struct ref_action own = *action;

		own.from = from ? from[side] : own.from;
		/* There a guest's write never reaches the host's MSR. */
		if (own.op == REF_GUEST &&
		    processor_swaps_spec_ctrl(pair->promises[side].processor))
			own.which = REF_AS_HOST;
		runner_send(pair->runners[side], REF_MESSAGE_ACT, &own, sizeof(own));
	}
}

bool pair_receive(struct pair *pair, struct turn *turn)
{
	bool ok = true;

	runner_flush(pair->runners[AFTER]);
	for (enum side side = 0; side < SIDES; side++)
		ok &= runner_receive(pair->runners[side], turn->action.topic, &turn->effects[side],
				     sizeof(turn->effects[side]));
	return ok;
}

void pair_judge(const struct pair *pair, struct position *position, const struct stage *after,
		struct turn *turn)
{
	for (enum side side = 0; side < SIDES; side++)
		turn->broken[side] = rules_apply(
			&position->ledgers[side], &pair->promises[side],
			&(struct deed){ &turn->stage, after, &turn->action, &turn->effects[side] });
	/*
	 * A barrier that the other kernel does not issue at all is no worse for being a weak one.
	 */
	for (enum side side = 0; side < SIDES; side++)
		if (!turn->effects[!side].barriers[turn->action.cpu])
			turn->broken[side] &=
				~(rule_bit(RULE_BARRIER_RSB) | rule_bit(RULE_PARTIAL_BARRIER));
	if (status_is_weaker(&turn->effects[BEFORE], &turn->effects[AFTER]))
		turn->broken[AFTER] |= rule_bit(RULE_STATUS);
	position->stage = *after;
}

guint acts_check(const GArray *acts, const char **objection)
{
	struct stage stage;
	guint i = 0;

	stage_begin(&stage);
	for (; i < acts->len; i++) {
		const struct act act = g_array_index(acts, struct act, i);

		if ((*objection = stage_objection(&stage, act)))
			break;
		stage_take(&stage, act);
	}
	return i;
}

GArray *pair_play(struct pair *pair, const GArray *acts, uint32_t topic, bool stepped,
		  struct position *end)
{
	g_autoptr(GArray) turns =
		g_array_sized_new(FALSE, TRUE, sizeof(struct turn), acts->len + 1);
	struct turn *first = (struct turn *)g_array_set_size(turns, acts->len + 1)->data;
	const struct turn *last = first + acts->len;
	struct position position = { 0 };
	struct stage stage;
	bool ok = true;

	first->action = stage_begin(&stage);
	for (struct turn *turn = first; turn <= last; turn++) {
		turn->stage = stage;
		if (turn > first) {
			turn->act = g_array_index(acts, struct act, turn - first - 1);
			turn->action = stage_take(&stage, turn->act);
			turn->action.stepped = stepped;
		}
		turn->action.topic = topic;
		turn->action.keeps = end && turn == last;
		pair_send(pair, &turn->action, NULL);
	}
	for (struct turn *turn = first; turn <= last; turn++) {
		ok &= pair_receive(pair, turn);
		pair_judge(pair, &position, turn == last ? &stage : &turn[1].stage, turn);
	}
	if (end)
		*end = position;
	return ok ? g_steal_pointer(&turns) : NULL;
}
