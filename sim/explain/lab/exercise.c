#include "sim/explain/lab/exercise.h"

#include <string.h>

#include "sim/base/text.h"
#include "sim/explain/lab/kinds.h"

const char *const exercise_names[] = { "barriers", "exposed", "break", "plugin", NULL };

const struct misconception_text misconceptions[MISCONCEPTIONS] = {
	[IDLE_FORGETS] = { "idle-forgets", "idle forgets the last process",
			   "Idle has no address space, so the CPU goes on comparing with the last "
			   "process that it ran." },
	[THREADS_ARE_PROCESSES] = { "threads-are-processes", "threads are separate processes",
				    "Threads share an address space, so a switch between them "
				    "never reaches the rule." },
	[ONLY_INCOMING_COUNTS] = { "only-incoming-counts", "only the incoming task counts",
				   "The outgoing process may be the attacker, so its flag counts "
				   "too." },
	[EXEC_FLUSHES] = { "exec-flushes", "exec flushes",
			   "Exec loads its new address space without running the rule." },
	[ONLY_THE_LAST_TRAINS] = { "only-the-last-trains",
				   "only the last process's training counts",
				   "Training stays in the predictor until a barrier, however many "
				   "processes run in between." },
	[IDLE_CLEARS] = { "idle-clears", "idle clears the predictor",
			  "An idle CPU keeps its predictor's training. Only a barrier clears it." },
	[ONLY_PROTECTED_ARE_EXPOSED] = { "only-protected-are-exposed",
					 "only a protected process can be exposed",
					 "A sandbox must train no other process, so a plain one "
					 "can be exposed too." },
};

uint32_t roll(struct dice *dice, uint32_t sides)
{
	if (!dice->left) {
		g_autofree char *text = g_strdup_printf("%u %s", dice->block++, dice->seed);
		g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);

		dice->left = sizeof(dice->bytes);
		g_checksum_update(checksum, (const guchar *)text, -1);
		g_checksum_get_digest(checksum, dice->bytes, &dice->left);
	}
	return dice->bytes[--dice->left] % sides;
}

const char *role_in_words(enum role role)
{
	static const char *const words[ROLE_COUNT] = {
		[ROLE_PLAIN] = "plain",
		[ROLE_SANDBOX] = "a sandbox",
		[ROLE_PROTECT] = "protected",
		[ROLE_FLAGGED] = "flagged (both attacker and victim)"
	};

	return words[role];
}

bool play_under(const struct kernel *kernel, const struct sequence *sequence,
		struct explanation *explanation, GError **error)
{
	explanation->rows = 1;
	return explain_sequence(explanation,
				&(struct engine_setup){ .kernels = { kernel }, .rows = 1 },
				sequence, error);
}

uint32_t exercise_marks(const struct exercise *exercise)
{
	uint32_t marks = 0;

	for (uint32_t i = 0; i < exercise->count; i++)
		marks += exercise->questions[i].marks;
	return marks;
}

stepset exercise_telling_steps(const struct exercise *exercise, enum misconception which)
{
	stepset steps = exercise->misled[which];

	for (uint32_t other = 0; other < MISCONCEPTIONS; other++)
		steps &= other == which ? steps : ~exercise->misled[other];
	return steps;
}

char *exercise_seed(const char *text)
{
	g_autofree char *composed = g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
	g_autofree char *folded = composed ? g_utf8_casefold(composed, -1) : NULL;
	g_autoptr(GString) seed = g_string_new(folded ? folded : text);

	while (g_string_replace(seed, "  ", " ", 0))
		;
	return g_strdup(g_strstrip(seed->str));
}

struct exercise *exercise_new(const char *seed, const struct exercise_request *request,
			      GError **error)
{
	g_autofree char *plain = exercise_seed(seed);
	g_autofree char *printable = text_printable(plain);

	/* The sheet must be able to hold it. */
	if (!*plain || strpbrk(plain, "#;\"") || *plain == '\'' || !g_str_equal(plain, printable)) {
		fail(error, "a seed is a number or a name, without #, ; or quotes; not '%s'", seed);
		return NULL;
	}

	static void (*const setters[EXERCISE_KINDS])(struct exercise *,
						     struct dice *) = { set_barriers, set_exposed,
									set_break, set_plugin };
	struct exercise *exercise = g_new0(struct exercise, 1);

	exercise->request = *request;
	exercise->seed = g_steal_pointer(&plain);
	setters[request->kind](exercise, &(struct dice){ .seed = exercise->seed });
	return exercise;
}

void exercise_free(struct exercise *exercise)
{
	if (!exercise)
		return;
	for (uint32_t i = 0; i < MOST_QUESTIONS; i++) {
		g_free(exercise->questions[i].text);
		g_free(exercise->questions[i].reason);
	}
	g_free(exercise->sequence);
	g_free(exercise->seed);
	g_free(exercise);
}
