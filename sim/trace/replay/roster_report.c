#include "sim/trace/replay/roster_report.h"

#include <string.h>

#include "sim/base/grid.h"
#include "sim/base/text.h"
#include "sim/trace/infer/pattern.h"
#include "sim/trace/infer/roster.h"

enum {
	SHOWN_PROCESSES = 16,
	SHOWN_PATTERNS = 6, /* of each kind */
	SHOWN_BYTES = 48,   /* of a trait in the table */
};

static const struct roster_entry *entry_at(const GArray *roster, guint index)
{
	return &g_array_index(roster, struct roster_entry, index);
}

static bool shows_trait(const GArray *roster, enum trait trait)
{
	for (guint i = 0; i < roster->len; i++)
		if (entry_at(roster, i)->identity.traits[trait])
			return true;
	return false;
}

/* A pattern, with the processes that it would select at their end. */
struct selector {
	char *pattern;
	uint32_t kind; /* as in struct pattern */
	uint64_t processes;
	uint64_t switches;
};

static void clear_selector(gpointer selector)
{
	g_free(((struct selector *)selector)->pattern);
}

/* NULL if no pattern of that kind selects the process. */
static char *pattern_for(const struct roster_entry *entry, uint32_t kind)
{
	if (kind == PATTERN_NAME)
		return g_strdup(entry->name.text);
	if (kind == PATTERN_SECCOMP)
		return entry->has_filter ? g_strdup("seccomp:") : NULL;
	return entry->identity.traits[kind]
		       ? g_strconcat(trait_names[kind], ":", entry->identity.traits[kind], NULL)
		       : NULL;
}

static gint by_kind_and_switches(gconstpointer a, gconstpointer b)
{
	const struct selector *one = a;
	const struct selector *other = b;

	if (one->kind != other->kind)
		return one->kind < other->kind ? -1 : 1;
	if (one->switches != other->switches)
		return one->switches < other->switches ? 1 : -1;
	return strcmp(one->pattern, other->pattern);
}

/* Command lines are left out, since hardly two are the same. */
static GArray *selectors_of(const GArray *roster)
{
	static const uint32_t kinds[] = { TRAIT_UID, TRAIT_CGROUP, TRAIT_EXE, PATTERN_SECCOMP,
					  PATTERN_NAME };
	g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
	GArray *selectors = g_array_new(FALSE, FALSE, sizeof(struct selector));

	g_array_set_clear_func(selectors, clear_selector);
	for (guint i = 0; i < roster->len * G_N_ELEMENTS(kinds); i++) {
		const struct roster_entry *entry = entry_at(roster, i % roster->len);
		const uint32_t kind = kinds[i / roster->len];
		g_autofree char *pattern = pattern_for(entry, kind);

		if (!pattern)
			continue;

		guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, pattern));

		if (!place) {
			place = selectors->len + 1;
			g_hash_table_insert(places, pattern, GUINT_TO_POINTER(place));
			g_array_append_vals(
				selectors,
				&(struct selector){ g_steal_pointer(&pattern), .kind = kind }, 1);
		}
		g_array_index(selectors, struct selector, place - 1).processes++;
		g_array_index(selectors, struct selector, place - 1).switches += entry->switches;
	}
	g_array_sort(selectors, by_kind_and_switches);
	return selectors;
}

/* A path is told by its end, and a command line by the start of its arguments. */
static char *trait_cell(enum trait trait, const char *value)
{
	const size_t length = value ? strlen(value) : 0;
	const char *arguments = value ? strchr(value, ' ') : NULL;

	if (length <= SHOWN_BYTES)
		return g_strdup(value ? value : "?");
	if (trait != TRAIT_CMDLINE || !arguments)
		return g_strconcat("...", value + length - SHOWN_BYTES, NULL);
	return g_strdup_printf("...%.*s...", SHOWN_BYTES, arguments);
}

static void write_processes(const GArray *roster, GString *out)
{
	struct grid *grid = grid_new();
	bool shown[TRAITS];

	grid_left(grid, "Busiest processes");
	grid_right(grid, "pid");
	grid_right(grid, "parent");
	grid_right(grid, "switches in");
	grid_left(grid, "seccomp");
	for (uint32_t trait = 0; trait < TRAITS; trait++) {
		shown[trait] = shows_trait(roster, trait);
		if (shown[trait])
			grid_left(grid, trait_names[trait]);
	}
	grid_end_line(grid);
	for (guint i = 0; i < MIN(roster->len, SHOWN_PROCESSES); i++) {
		const struct roster_entry *entry = entry_at(roster, i);
		const struct identity *identity = &entry->identity;

		grid_take_left(grid, g_strconcat("  ", entry->name.text, NULL));
		grid_take_right(grid, g_strdup_printf("%d", entry->pid));
		grid_take_right(grid, identity->has_parent ? g_strdup_printf("%d", identity->parent)
							   : g_strdup("?"));
		grid_take_right(grid, text_count(entry->switches));
		grid_left(grid, entry->has_filter ? "yes" : "");
		for (uint32_t trait = 0; trait < TRAITS; trait++)
			if (shown[trait])
				grid_take_left(grid, trait_cell(trait, identity->traits[trait]));
		grid_end_line(grid);
	}
	g_string_append_c(out, '\n');
	grid_finish(grid, out);
	if (roster->len > SHOWN_PROCESSES)
		paragraph(out, "  ", "... and more, which --format json lists");
}

static void write_patterns(const GArray *roster, GString *out)
{
	g_autoptr(GArray) selectors = selectors_of(roster);
	const struct selector *all = (const struct selector *)selectors->data;
	struct grid *grid = grid_new();

	grid_left(grid, "Patterns for --flag, --sandbox, --protect and --domain");
	grid_right(grid, "processes");
	grid_right(grid, "switches in");
	grid_end_line(grid);
	for (guint i = 0; i < selectors->len; i++) {
		if (i >= SHOWN_PATTERNS && all[i - SHOWN_PATTERNS].kind == all[i].kind)
			continue;
		grid_take_left(grid, g_strconcat("  ", all[i].pattern, NULL));
		grid_take_right(grid, text_count(all[i].processes));
		grid_take_right(grid, text_count(all[i].switches));
		grid_end_line(grid);
	}
	g_string_append_c(out, '\n');
	grid_finish(grid, out);
	paragraph(out, "  ",
		  "These are the busiest of each kind. A pid, tree:PID%s and only:PATTERN select "
		  "too.",
		  shows_trait(roster, TRAIT_CMDLINE) ? ", cmdline:GLOB" : "");
	for (uint32_t trait = 0; trait < TRAITS; trait++)
		if (!shows_trait(roster, trait))
			paragraph(out, "  ", "For %s:, %s.", trait_names[trait],
				  pattern_remedy(&(struct pattern){ .kind = trait }));
}

void roster_report_table(const GArray *roster, GString *out)
{
	write_processes(roster, out);
	write_patterns(roster, out);
}

void roster_report_json(const GArray *roster, struct json *json)
{
	g_autoptr(GArray) selectors = selectors_of(roster);

	json_open_array(json, "instances");
	for (guint i = 0; i < roster->len; i++) {
		const struct roster_entry *entry = entry_at(roster, i);

		json_open_object(json, NULL);
		json_count(json, "pid", (uint64_t)entry->pid);
		json_string(json, "name", entry->name.text);
		json_count_if(json, "parent", entry->identity.has_parent,
			      (uint64_t)entry->identity.parent);
		for (uint32_t trait = 0; trait < TRAITS; trait++)
			json_string(json, trait_names[trait], entry->identity.traits[trait]);
		json_bool(json, "seccomp", entry->has_filter);
		json_count(json, "switches", entry->switches);
		json_close_object(json);
	}
	json_close_array(json);
	json_open_array(json, "patterns");
	for (guint i = 0; i < selectors->len; i++) {
		const struct selector *selector = &g_array_index(selectors, struct selector, i);

		json_open_object(json, NULL);
		json_string(json, "pattern", selector->pattern);
		json_count(json, "processes", selector->processes);
		json_count(json, "switches", selector->switches);
		json_close_object(json);
	}
	json_close_array(json);
}
