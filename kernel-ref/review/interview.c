#include "kernel-ref/review/interview.h"

static void observe(void *data, const struct engine *engine, const struct step *step,
		    const struct outcome *outcome)
{
	int32_t *aspects = ((struct interview *)data)->reply.aspects;
	const struct exchange *exchange = &engine->exchanges[0];

	(void)step;
	aspects[ASPECT_IBPB] += (int32_t)(outcome->barriers & 1) + exchange->extras[EXTRA_BARRIER];
	aspects[ASPECT_WRITES] += exchange->spec_ctrl_writes;
	aspects[ASPECT_SPEC_CTRL] = (int32_t)exchange->call.cpu->spec_ctrl;
	aspects[REPLY_MSR] = (int32_t)spec_ctrl_msr(exchange->call.cpu, exchange->host);
	for (uint32_t extra = 0; extra < EXTRA_COUNT; extra++)
		if (extra != EXTRA_BARRIER)
			aspects[REPLY_EXTRAS + extra] += exchange->extras[extra];
}

void interview_note(struct interview *interview, const char *step, const char *detail)
{
	g_strlcpy(interview->reply.step, step, sizeof(interview->reply.step));
	interview->reply.detail = detail;
	g_array_append_val(interview->answer->replies, interview->reply);
	interview->reply = (struct reply){ 0 };
}

void interview_note_move(struct interview *interview, uint32_t cpu, char *step)
{
	interview->reply = (struct reply){ 0 };
	world_aspects(interview->world, cpu, 0, interview->reply.aspects);
	interview->reply.aspects[REPLY_MSR] = interview->reply.aspects[ASPECT_SPEC_CTRL];
	interview_note(interview, step, NULL);
	g_free(step);
}

void interview_play(struct interview *interview, const char *text, bool notes_moves)
{
	struct sequence sequence;
	bool ok = sequence_parse(text, &sequence, NULL);

	for (guint i = 0; ok && i < sequence.moves->len; i++) {
		const struct move *move = &g_array_index(sequence.moves, struct move, i);

		ok = world_play(interview->world, move, NULL);
		if (notes_moves)
			interview_note_move(interview, move->cpu, move_text(move));
	}
	g_assert(ok);
	sequence_clear(&sequence);
}

void interview_begin(struct interview *interview, GPtrArray *answers, const struct kernel *kernel,
		     char *question)
{
	const struct engine_setup setup = {
		.kernels = { kernel }, .rows = 1, .observer = observe, .observer_data = interview
	};

	*interview = (struct interview){ .answer = g_new0(struct answer, 1) };
	interview->answer->question = question;
	interview->answer->replies = g_array_new(FALSE, FALSE, sizeof(struct reply));
	g_ptr_array_add(answers, interview->answer);
	interview->world = world_new(&setup, BOARD_SMT);
}
