#include "sim/trace/local_ids.h"

int32_t local_ids_translate(struct local_ids *ids, const struct event *event, int32_t pid,
			    int32_t tid)
{
	if (tid >= 0 && !ids->groups)
		ids->groups = g_hash_table_new(NULL, NULL);
	if (pid <= 0 || !ids->groups)
		return MAX(pid, 0);

	const gpointer key = GINT_TO_POINTER(pid);
	const int32_t known = GPOINTER_TO_INT(g_hash_table_lookup(ids->groups, key));

	/* The local pid may be used again once its leader has gone. */
	if (event->kind == EVENT_SWITCH && event->prev_is_dead &&
	    (tid == pid || known == event->pid))
		g_hash_table_remove(ids->groups, key);
	else if (!known && tid > 0)
		g_hash_table_insert(ids->groups, key, GINT_TO_POINTER(event->pid));
	return known ? known : event->pid;
}

void local_ids_clear(struct local_ids *ids)
{
	g_clear_pointer(&ids->groups, g_hash_table_unref);
}
