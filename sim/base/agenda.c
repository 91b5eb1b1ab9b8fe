#include "sim/base/agenda.h"

void agenda_reserve(struct agenda *agenda, uint32_t count)
{
	const struct agenda old = *agenda;

	if (count <= old.size)
		return;
	for (agenda->size = 1; agenda->size < count;)
		agenda->size *= 2;
	agenda->nodes = g_new0(struct appointment, 2 * (size_t)agenda->size);
	for (uint32_t node = 0; node < 2 * agenda->size; node++)
		agenda->nodes[node] = (struct appointment){ NEVER, 0 };
	for (uint32_t id = 0; id < old.size; id++)
		agenda_set(agenda, id, old.nodes[old.size + id].time);
	g_free(old.nodes);
}

void agenda_clear(struct agenda *agenda)
{
	g_free(agenda->nodes);
}
