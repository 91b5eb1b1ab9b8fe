#include "sim/explain/lab/sheet.h"

#include "sim/base/keyfile.h"

static bool read_answer(struct sheet *sheet, const struct keyfile_entry *entry, GError **error)
{
	/* Each word for no barrier is followed by its opposite. */
	static const char *const words[] = { "no", "yes", "n",	   "y",	   "none", "ibpb",
					     "0",  "1",	  "false", "true", NULL };
	const guint64 number = g_ascii_strtoull(entry->key, NULL, 10);
	g_autofree char *first = g_strndup(entry->bare, strcspn(entry->bare, " .,:!("));
	guint word = 0;

	if (number < 1 || number > EXERCISE_STEPS)
		return fail(error, "a line starts with its step, from 1 to %d; not '%.60s'",
			    EXERCISE_STEPS, entry->key);
	if (!*entry->bare)
		return true;

	const stepset step = 1U << (number - 1);

	if (sheet->answered & step)
		return fail(error, "step %u is answered twice", (uint32_t)number);
	if (choose("answer", first, words, &word, NULL))
		sheet->answered |= step;
	else
		sheet->unreadable |= step;
	sheet->barriers |= word % 2 ? step : 0;
	return true;
}

static bool read_entry(void *data, const struct keyfile_entry *entry, GError **error)
{
	static const char *const sections[] = { "exercise", "answers", NULL };
	static const char *const keys[] = { "seed", "policy", "name", NULL };
	struct sheet *sheet = data;
	guint index;

	if (!choose("section", entry->section, sections, &index, error))
		return false;
	if (index)
		return read_answer(sheet, entry, error);
	if (!choose("key", entry->key, keys, &index, error))
		return false;
	if (index == 0)
		sheet->seed = g_strdup(entry->bare);
	else if (index == 1)
		sheet->policy = g_strdup(entry->bare);
	return true;
}

bool sheet_read(const char *path, struct sheet *sheet, GError **error)
{
	*sheet = (struct sheet){ 0 };
	return keyfile_read(path, read_entry, sheet, error) &&
	       (sheet->seed || fail(error, "%s lacks its seed, in [exercise]", path));
}

void sheet_clear(struct sheet *sheet)
{
	g_free(sheet->seed);
	g_free(sheet->policy);
}

stepset sheet_wrong_steps(const struct sheet *sheet, const struct exercise *exercise)
{
	return (sheet->barriers ^ exercise->barriers) & sheet->answered;
}

uint32_t sheet_diagnose(const struct sheet *sheet, const struct exercise *exercise, uint32_t step)
{
	const stepset wrong = sheet_wrong_steps(sheet, exercise);
	uint32_t possible = 0;
	uint32_t shown = 0;

	for (uint32_t belief = 0; belief < MISCONCEPTIONS; belief++) {
		possible |= ((wrong & exercise->misled[belief]) >> step & 1) << belief;
		shown |= (uint32_t)((wrong & exercise_telling_steps(exercise, belief)) != 0)
			 << belief;
	}
	return possible & shown ? possible & shown : possible;
}
