#include "sim/study/store/plans.h"

static void clear_planned(gpointer planned)
{
	g_free(((struct planned *)planned)->command);
}

GArray *planned_new(void)
{
	GArray *commands = g_array_new(FALSE, FALSE, sizeof(struct planned));

	g_array_set_clear_func(commands, clear_planned);
	return commands;
}

static void fill(const void *commands, size_t row, struct value *values)
{
	const struct planned *planned =
		&g_array_index((const GArray *)commands, struct planned, row);

	values[0] = (struct value){ .text = planned->name };
	values[1] = (struct value){ true, .number = planned->place };
	values[2] = (struct value){ .text = planned->command };
}

static bool replace(struct store *store, const char *study, const char *baseline,
		    const GArray *commands, GError **error)
{
	return store_execute(store, "CREATE TEMP TABLE plan (name, place, command)", NULL, error) &&
	       store_insert(store, &(struct new_rows){ "plan", 3, commands->len, fill, commands },
			    error) &&
	       store_execute(
		       store,
		       "DELETE FROM plans WHERE study = :study OR name IN (SELECT name FROM plan);"
		       "INSERT INTO plans SELECT *, :baseline, :study,"
		       " strftime('%Y-%m-%dT%H:%M:%fZ') FROM plan; DROP TABLE plan",
		       BIND({ ":study", study }, { ":baseline", baseline }), error);
}

bool plans_store(struct store *store, const char *study, const char *baseline,
		 const GArray *commands, GError **error)
{
	return store_begin(store, error) &&
	       store_end(store, replace(store, study, baseline, commands, error), error);
}
