#include "sim/trace/infer/labels.h"

#include <fnmatch.h>
#include <string.h>

const char *label_option(const struct label *label)
{
	static const char *const options[] = {
		[ROLE_SANDBOX] = "--sandbox",
		[ROLE_PROTECT] = "--protect",
		[ROLE_FLAGGED] = "--flag",
	};

	return options[label->role];
}

static bool matches(const char *pattern, const struct task *task)
{
	gint64 id;

	if (g_ascii_isdigit(*pattern) &&
	    g_ascii_string_to_signed(pattern, 10, 1, INT32_MAX, &id, NULL))
		return id == task->tid || id == task->process->pid;
	/* The kernel keeps 15 bytes of a name, and a name may hold what a glob gives meaning to. */
	return strncmp(pattern, task->name.text, NAME_SIZE - 1) == 0 ||
	       fnmatch(pattern, task->name.text, 0) == 0;
}

bool labels_match(GArray *labels, const struct task *task, struct labelling *labelling)
{
	const enum role before = labelling->role;

	for (guint i = 0; i < labels->len; i++) {
		struct label *label = &g_array_index(labels, struct label, i);

		if (g_slist_find(labelling->labels, label) || !matches(label->pattern, task))
			continue;
		labelling->labels = g_slist_prepend(labelling->labels, label);
		labelling->role |= label->role;
		if (label->processes < LABEL_EXAMPLES) {
			label->examples[label->processes].pid = task->process->pid;
			label->examples[label->processes].name = task->name;
		}
		label->processes++;
	}
	return labelling->role != before;
}

struct labelling labels_inherit(const struct labelling *parent)
{
	for (const GSList *link = parent->labels; link; link = link->next)
		((struct label *)link->data)->descendants++;
	return (struct labelling){ g_slist_copy(parent->labels), parent->role };
}

bool labels_check(const GArray *labels, GError **error)
{
	for (guint i = 0; i < labels->len; i++) {
		const struct label *label = &g_array_index(labels, struct label, i);

		if (!label->processes)
			return fail(error,
				    "%s '%s' matches no user process; give a name, a glob or a pid "
				    "(--threat all --by process lists them)",
				    label_option(label), label->pattern);
	}
	return true;
}
