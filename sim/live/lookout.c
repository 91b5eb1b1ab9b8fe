#include "sim/live/lookout.h"

#include <string.h>

struct lookout {
	const char *root;
	bool with_cmdlines;
	GHashTable *seen; /* an array of TRAITS strings, by the pid's digits */
};

static char *read_cmdline(const char *path)
{
	char *text = NULL;
	gsize length = 0;

	if (!g_file_get_contents(path, &text, &length, NULL))
		return NULL;
	for (gsize i = 0; i < length; i++)
		if (!text[i])
			text[i] = ' ';
	return text;
}

static char *read_trait(const char *root, const char *pid, enum trait trait)
{
	g_autofree char *path = g_build_filename(root, "proc", pid, trait_names[trait], NULL);

	if (trait == TRAIT_EXE)
		return g_file_read_link(path, NULL);
	if (trait == TRAIT_CMDLINE)
		return read_cmdline(path);

	/* The real uid comes first, and the unified hierarchy's line starts with "0::". */
	g_autofree char *text =
		host_read(root, "proc/%s/%s", pid, trait == TRAIT_UID ? "status" : "cgroup");
	char *value = host_field(text, trait == TRAIT_UID ? "Uid" : "0:");

	if (value && trait == TRAIT_UID)
		value[strcspn(value, "\t ")] = '\0';
	return value;
}

char *trait_of_process(const char *root, const char *pid, enum trait trait)
{
	g_autofree char *value = read_trait(root, pid, trait);

	if (!value)
		return NULL;
	if (trait == TRAIT_EXE && g_str_has_suffix(value, " (deleted)"))
		value[strlen(value) - strlen(" (deleted)")] = '\0';
	value[strnlen(value, LONGEST_TRAIT)] = '\0';
	for (char *at = value; *at; at++)
		if (g_ascii_iscntrl(*at))
			*at = ' ';
	return *g_strstrip(value) ? g_steal_pointer(&value) : NULL;
}

static void free_traits(gpointer data)
{
	char **traits = data;

	for (uint32_t trait = 0; trait < TRAITS; trait++)
		g_free(traits[trait]);
	g_free(traits);
}

struct lookout *lookout_new(const char *root, bool with_cmdlines)
{
	struct lookout *lookout = g_new(struct lookout, 1);

	*lookout = (struct lookout){ root, with_cmdlines,
				     g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							   free_traits) };
	lookout_sweep(lookout, NULL, NULL);
	return lookout;
}

void lookout_free(struct lookout *lookout)
{
	if (lookout)
		g_hash_table_unref(lookout->seen);
	g_free(lookout);
}

/*
 * A value may change between the look and the report, so each report is followed by another look.
 */
static void look(const struct lookout *lookout, const char *pid, enum trait trait, char **last,
		 void (*report)(void *data, const char *line), void *data)
{
	enum {
		MOST_LOOKS = 3
	};

	for (uint32_t i = 0; i < MOST_LOOKS; i++) {
		g_autofree char *value = trait_of_process(lookout->root, pid, trait);

		if (!value || g_strcmp0(value, *last) == 0)
			return;

		g_autofree char *line =
			g_strdup_printf(SIGHTING_MARK "%s %s=%s\n", pid, trait_names[trait], value);

		g_free(*last);
		*last = g_steal_pointer(&value);
		if (!report)
			return;
		report(data, line);
	}
}

void lookout_sweep(struct lookout *lookout, void (*report)(void *data, const char *line),
		   void *data)
{
	g_autofree char *proc = g_build_filename(lookout->root, "proc", NULL);
	g_autoptr(GDir) processes = g_dir_open(proc, 0, NULL);
	g_autoptr(GHashTable) before = lookout->seen;

	lookout->seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_traits);
	for (const char *pid; processes && (pid = g_dir_read_name(processes));) {
		gpointer key = NULL;
		gpointer known = NULL;

		if (!g_ascii_isdigit(*pid))
			continue;

		const bool is_new =
			!g_hash_table_steal_extended(before, pid, &key, &known) && report;
		char **traits = known ? known : g_new0(char *, TRAITS);

		g_hash_table_insert(lookout->seen, key ? key : g_strdup(pid), traits);
		if (is_new)
			look(lookout, pid, TRAIT_CGROUP, &traits[TRAIT_CGROUP], report, data);
		look(lookout, pid, TRAIT_EXE, &traits[TRAIT_EXE], report, data);
		if (lookout->with_cmdlines)
			look(lookout, pid, TRAIT_CMDLINE, &traits[TRAIT_CMDLINE], report, data);
	}
}
