#include "sim/trace/infer/roster.h"

static gint busiest_first(gconstpointer a, gconstpointer b)
{
	const struct roster_entry *one = a;
	const struct roster_entry *other = b;

	if (one->switches != other->switches)
		return one->switches < other->switches ? 1 : -1;
	return one->pid - other->pid;
}

void roster_settle(GArray *roster)
{
	g_array_sort(roster, busiest_first);
	g_array_set_size(roster, MIN(roster->len, ROSTER_SIZE));
}

void roster_add(GArray *roster, const struct roster_entry *entry)
{
	if (g_array_append_vals(roster, entry, 1)->len == 2 * ROSTER_SIZE)
		roster_settle(roster);
}
