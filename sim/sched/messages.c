/* Messages between tasks. They have no content, so a mailbox only counts them. */
#include "sim/sched/state.h"

enum {
	MOST_TO_ANSWER = 10000000
};

static GQueue *senders_of(const struct cast *cast, const struct mailbox *mailbox)
{
	return &cast->senders[mailbox - cast->mailboxes];
}

static struct mailbox *addressee(struct simulation *sim, struct actor *sender,
				 const struct action *action)
{
	if (action->verb == VERB_REPLY)
		return sender->reply_to;
	if (action != sender->last_send)
		sender->last_sent_to =
			cast_mailbox(&sim->casts[action->target], sender->copy + action->value);
	sender->last_send = action;
	return sender->last_sent_to;
}

/* A reply is not itself answered, so it leaves `reply_to` as it is. */
void message_send(struct simulation *sim, struct actor *sender, const struct action *action)
{
	struct mailbox *mailbox = addressee(sim, sender, action);
	const struct cast *cast = action->verb == VERB_SEND && sim->casts[action->target].senders
					  ? &sim->casts[action->target]
					  : NULL;

	if (!mailbox) {
		fail(&sim->error, "%s: '%s' replies before any task has sent to it", action->where,
		     sender->task.name.text);
	} else if (mailbox->first_receiver) {
		struct actor *receiver = mailbox->first_receiver;

		mailbox->first_receiver = receiver->next_receiver;
		if (cast)
			receiver->reply_to = sender->mailbox;
		actor_wake(sim, receiver, false);
	} else if (cast && senders_of(cast, mailbox)->length == MOST_TO_ANSWER) {
		fail(&sim->error, "%s: more than %d messages wait for a reply", action->where,
		     MOST_TO_ANSWER);
	} else {
		mailbox->messages++;
		if (cast)
			g_queue_push_tail(senders_of(cast, mailbox), sender->mailbox);
	}
}

/* Replies are taken before requests, as a task that has asked is waiting for its answer. */
void message_receive(struct simulation *sim, struct processor *cpu)
{
	struct actor *actor = cpu->current;
	struct mailbox *mailbox = actor->mailbox;

	if (mailbox->messages) {
		GQueue *senders = actor->cast->senders ? senders_of(actor->cast, mailbox) : NULL;

		if (senders && senders->length == mailbox->messages)
			actor->reply_to = g_queue_pop_head(senders);
		mailbox->messages--;
		return;
	}
	actor->next_receiver = NULL;
	if (mailbox->first_receiver)
		mailbox->last_receiver->next_receiver = actor;
	else
		mailbox->first_receiver = actor;
	mailbox->last_receiver = actor;
	actor_block(sim, cpu, ACTOR_RECEIVING);
}
