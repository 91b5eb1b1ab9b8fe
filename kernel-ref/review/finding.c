#include "kernel-ref/review/finding.h"

void finding_clear(struct finding *finding)
{
	g_free(finding->text);
	g_free(finding->steps);
	g_free(finding->question);
	g_strfreev(finding->story);
}

GArray *findings_new(void)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct finding));

	g_array_set_clear_func(list, (GDestroyNotify)finding_clear);
	return list;
}

void findings_add(GArray *list, struct finding finding)
{
	for (guint i = 0; i < list->len; i++) {
		struct finding *known = finding_at(list, i);

		if (!g_str_equal(known->text, finding.text))
			continue;
		known->repeats++;
		if (g_strcmp0(known->cmdline, finding.cmdline) == 0)
			known->cpus |= finding.cpus;
		finding_clear(&finding);
		return;
	}
	g_array_append_val(list, finding);
}

bool findings_have(const GArray *list, const char *kind)
{
	for (guint i = 0; i < list->len; i++)
		if (g_str_equal(finding_at(list, i)->kind, kind))
			return true;
	return false;
}

void findings_move(GArray *to, GArray *from)
{
	gsize count;
	g_autofree struct finding *findings = g_array_steal(from, &count);

	g_array_append_vals(to, findings, (guint)count);
}
