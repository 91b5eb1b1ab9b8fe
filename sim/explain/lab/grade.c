#include "sim/explain/lab/grade.h"

#include <string.h>

#include "sim/explain/lab/kinds.h"

/* A student may have dropped the '=', and left the question before the answer. */
static const char *after_question(const char *answer, const struct question *question)
{
	const size_t length = strlen(question->text);

	if (g_ascii_strncasecmp(answer, question->text, length) != 0)
		return answer;
	return answer + length + strspn(answer + length, " :?-\n");
}

static enum verdict_on_answer judge_word(struct grade *grade, const struct exercise *exercise,
					 const struct reply *reply, const char *answer)
{
	const enum word_answer word =
		reply->may_be_greeting ? ANSWER_UNCLEAR : answer_in_words(answer);
	const uint32_t index = reply->question;

	grade->yes |= (stepset)(word == ANSWER_YES) << index;
	return word == ANSWER_UNCLEAR		      ? ANSWER_UNREADABLE
	       : word == (exercise->yes >> index & 1) ? ANSWER_RIGHT
						      : ANSWER_WRONG;
}

/* A sequence ends with the last line that holds steps, for a comment or a greeting may follow. */
static bool read_sequence(const char *answer, struct sequence *sequence)
{
	g_autofree char *text = g_strdelimit(g_strndup(answer, strcspn(answer, "#")), "'\"`", ' ');

	for (char *end; !sequence_parse(text, sequence, NULL); *end = '\0') {
		end = strrchr(text, '\n');
		if (!end || g_regex_match_simple("[>=]|^\\s*(fork|thread|exec|disable)", end,
						 G_REGEX_CASELESS, 0))
			return false;
		*end = '\0';
		if (g_str_has_suffix(g_strchomp(text), ","))
			return false;
	}
	return true;
}

static enum verdict_on_answer judge_sequence(const struct exercise *exercise, uint32_t index,
					     const char *answer, char **objection)
{
	struct sequence sequence;

	if (!read_sequence(answer, &sequence))
		return ANSWER_UNREADABLE;
	*objection = break_objection(exercise, &exercise->questions[index], &sequence);
	sequence_clear(&sequence);
	return *objection ? ANSWER_WRONG : ANSWER_RIGHT;
}

/* Where a question is answered twice, the answers must come to the same. */
static void judge_reply(struct grade *grade, const struct exercise *exercise,
			const struct reply *reply)
{
	const uint32_t index = reply->question;
	const char *answer = after_question(reply->answer->str, &exercise->questions[index]);
	const enum verdict_on_answer earlier = grade->verdicts[index];
	g_autofree char *remark = NULL;

	if (!*answer || earlier == ANSWER_UNREADABLE)
		return;
	grade->verdicts[index] = takes_yes_or_no(exercise)
					 ? judge_word(grade, exercise, reply, answer)
					 : judge_sequence(exercise, index, answer, &remark);
	g_free(grade->remarks[index]);
	if (grade->verdicts[index] == ANSWER_UNREADABLE) {
		grade->remarks[index] =
			g_strdelimit(g_strdup_printf("it says '%s'", answer), "\n", ' ');
	} else if (earlier != ANSWER_MISSING && earlier != grade->verdicts[index]) {
		grade->verdicts[index] = ANSWER_UNREADABLE;
		grade->remarks[index] = g_strdup("it has two answers that differ");
	} else {
		grade->remarks[index] = g_steal_pointer(&remark);
	}
}

bool grade_sheet(struct grade *grade, const struct sheet *sheet, const struct exercise *exercise,
		 const struct workshop *workshop, GError **error)
{
	*grade = (struct grade){ 0 };
	if (exercise->request.kind == EXERCISE_PLUGIN)
		return grade_plugin(grade, sheet, exercise, workshop, error);
	for (guint i = 0; i < sheet->replies->len; i++)
		if (g_array_index(sheet->replies, struct reply, i).question < exercise->count)
			judge_reply(grade, exercise,
				    &g_array_index(sheet->replies, struct reply, i));
	return true;
}

void grade_clear(struct grade *grade)
{
	for (size_t i = 0; i < MOST_QUESTIONS; i++)
		g_free(grade->remarks[i]);
	*grade = (struct grade){ 0 };
}

stepset grade_questions(const struct grade *grade, const struct exercise *exercise,
			enum verdict_on_answer verdict)
{
	stepset questions = 0;

	for (uint32_t i = 0; i < exercise->count; i++)
		questions |= (stepset)(grade->verdicts[i] == verdict) << i;
	return questions;
}

uint32_t grade_score(const struct grade *grade, const struct exercise *exercise)
{
	uint32_t score = 0;

	for (uint32_t i = 0; i < exercise->count; i++)
		score += grade->verdicts[i] == ANSWER_RIGHT ? exercise->questions[i].marks : 0;
	return score;
}

uint32_t grade_diagnose(const struct grade *grade, const struct exercise *exercise,
			uint32_t question)
{
	const stepset wrong = grade_questions(grade, exercise, ANSWER_WRONG);
	uint32_t possible = 0;
	uint32_t shown = 0;

	for (uint32_t belief = 0; belief < MISCONCEPTIONS; belief++) {
		possible |= ((wrong & exercise->misled[belief]) >> question & 1) << belief;
		shown |= (uint32_t)((wrong & exercise_telling_steps(exercise, belief)) != 0)
			 << belief;
	}
	return possible & shown ? possible & shown : possible;
}

uint32_t grade_beliefs(const struct grade *grade, const struct exercise *exercise)
{
	const stepset wrong = grade_questions(grade, exercise, ANSWER_WRONG);
	const stepset answered = wrong | grade_questions(grade, exercise, ANSWER_RIGHT);
	stepset slips = wrong;
	uint32_t beliefs = 0;

	for (uint32_t belief = 0; belief < MISCONCEPTIONS; belief++)
		slips &= ~exercise->misled[belief];
	/* One word throughout is a guess, and so are many mistakes that no belief explains. */
	if (!(grade->yes & answered) || (grade->yes & answered) == answered ||
	    __builtin_popcount(slips) > 2)
		return 0;
	for (uint32_t belief = 0; belief < MISCONCEPTIONS; belief++)
		beliefs |=
			(uint32_t)(exercise->misled[belief] && !(exercise->misled[belief] & ~wrong))
			<< belief;
	return beliefs;
}
