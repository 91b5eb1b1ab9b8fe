#include "sim/study/sweep/study_file.h"

#include <glob.h>
#include <string.h>

#include "sim/base/keyfile.h"
#include "sim/base/text.h"

enum section {
	IN_STUDY = 1 << 0,
	IN_WORKLOAD = 1 << 1,
};

enum value_kind {
	VALUE_ONE,
	VALUE_LIST,
	VALUE_PATHS, /* a list whose items may be files */
	VALUE_BOOTS, /* a list with bars, since a boot option may have commas */
	VALUE_SWITCH,
	VALUE_BASELINE,
	VALUE_THREATS,
	VALUE_RECORDINGS,
	VALUE_SCENARIO,
	VALUE_ABOUT,
};

static const struct key {
	const char *name;
	const char *other_name;
	uint32_t sections;
	enum value_kind kind;
	const char *option;
} keys[] = {
	{ "about", "description", IN_STUDY | IN_WORKLOAD, VALUE_ABOUT, NULL },
	{ "policies", "policy", IN_STUDY, VALUE_PATHS, "policy" },
	{ "baseline", "baseline", IN_STUDY, VALUE_BASELINE, NULL },
	{ "threats", "threat", IN_STUDY | IN_WORKLOAD, VALUE_THREATS, NULL },
	{ "cpus", "cpu", IN_STUDY, VALUE_PATHS, "cpu" },
	{ "boots", "boot", IN_STUDY, VALUE_BOOTS, "boot" },
	{ "kernel", "kernel", IN_STUDY, VALUE_ONE, "kernel" },
	{ "ibpb_cost", "ibpb-cost", IN_STUDY, VALUE_ONE, "ibpb-cost" },
	{ "seeds", "seeds", IN_STUDY, VALUE_ONE, "seeds" },
	{ "seccomp_opts_in", "seccomp-opts-in", IN_STUDY, VALUE_SWITCH, "seccomp-opts-in" },
	{ "recordings", "recording", IN_WORKLOAD, VALUE_RECORDINGS, NULL },
	{ "traces", "trace", IN_WORKLOAD, VALUE_RECORDINGS, NULL },
	{ "scenario", "scenario", IN_WORKLOAD, VALUE_SCENARIO, NULL },
	{ "sandbox", "sandbox", IN_WORKLOAD, VALUE_LIST, "sandbox" },
	{ "protect", "protect", IN_WORKLOAD, VALUE_LIST, "protect" },
	{ "flag", "flag", IN_WORKLOAD, VALUE_LIST, "flag" },
	{ "from", "from", IN_WORKLOAD, VALUE_ONE, "from" },
	{ "to", "to", IN_WORKLOAD, VALUE_ONE, "to" },
	{ "machine", "machine", IN_WORKLOAD, VALUE_PATHS, "machine" },
};

struct reading {
	struct study *study;
	struct study_workload *shared;
	const struct study_builtins *builtins;
	const char *folder; /* NULL for the current one */
};

static struct study_workload *workload_new(const char *name)
{
	struct study_workload *workload = g_new(struct study_workload, 1);

	*workload = (struct study_workload){ text_printable(name),
					     .inputs = g_ptr_array_new_with_free_func(g_free),
					     .options = g_ptr_array_new_with_free_func(g_free) };
	return workload;
}

static void workload_free(gpointer data)
{
	struct study_workload *workload = data;

	g_free(workload->name);
	g_ptr_array_unref(workload->inputs);
	g_ptr_array_unref(workload->options);
	g_strfreev(workload->threats);
	g_free(workload);
}

void study_free(struct study *study)
{
	if (!study)
		return;
	g_ptr_array_unref(study->workloads);
	g_free(study->baseline);
	g_free(study);
}

static struct study_workload *workload_named(struct study *study, const char *name)
{
	struct study_workload *workload = workload_new(name);

	for (guint i = 0; i < study->workloads->len; i++) {
		struct study_workload *known = study->workloads->pdata[i];

		if (g_ascii_strcasecmp(known->name, workload->name) == 0) {
			workload_free(workload);
			return known;
		}
	}
	g_ptr_array_add(study->workloads, workload);
	return workload;
}

/* An item may be in quotes, and a list may end with its separator. */
static GStrv items_of(const char *value, const char *separator)
{
	g_auto(GStrv) pieces = g_strsplit(value, separator, -1);
	g_autoptr(GStrvBuilder) items = g_strv_builder_new();

	for (char **piece = pieces; *piece; piece++)
		if (*g_strstrip(*piece) || *separator == '|')
			g_strv_builder_add(items, keyfile_unquote(*piece));
	return g_strv_builder_end(items);
}

static char *path_from(const struct reading *reading, const char *path)
{
	return reading->folder && !g_path_is_absolute(path)
		       ? g_build_filename(reading->folder, path, NULL)
		       : g_strdup(path);
}

/* A plain word is a built-in name, unless a file beside the study has it. */
static char *name_or_path(const struct reading *reading, const char *item)
{
	g_autofree char *path = path_from(reading, item);

	return strchr(item, '/') || g_file_test(path, G_FILE_TEST_IS_REGULAR)
		       ? g_steal_pointer(&path)
		       : g_strdup(item);
}

/* A recording that counted twice would pass for a repeat, and make the interval too narrow. */
static bool add_input(struct study_workload *workload, const char *id, GError **error)
{
	if (g_ptr_array_find_with_equal_func(workload->inputs, id, g_str_equal, NULL))
		return fail(error, "%s is listed twice", id);
	g_ptr_array_add(workload->inputs, g_strdup(id));
	return true;
}

static bool add_inputs(const struct reading *reading, struct study_workload *workload,
		       const char *item, GError **error)
{
	const struct builtin_file *builtins =
		workload->is_scenario ? reading->builtins->scenarios : reading->builtins->traces;
	g_autofree char *path = path_from(reading, item);
	glob_t found = { 0 };

	if (builtin_find(builtins, item))
		return add_input(workload, item, error);
	if (g_file_test(path, G_FILE_TEST_EXISTS))
		return add_input(workload, path, error);

	bool ok = glob(path, 0, NULL, &found) == 0 ||
		  fail(error, "there is no file %s, and nothing built in has that name", path);

	for (size_t i = 0; ok && i < found.gl_pathc; i++)
		ok = add_input(workload, found.gl_pathv[i], error);
	globfree(&found);
	return ok;
}

static void add_option(struct study_workload *workload, const char *option, const char *lead,
		       const char *value)
{
	g_ptr_array_add(workload->options,
			g_strconcat("--", option, value ? "=" : "", lead, value, NULL));
}

static bool read_inputs(const struct reading *reading, struct study_workload *workload,
			bool is_scenario, char *const *items, GError **error)
{
	bool ok = !workload->inputs->len ||
		  fail(error, "a workload has either recordings or one scenario");

	workload->is_scenario = is_scenario;
	for (; ok && *items; items++)
		ok = add_inputs(reading, workload, *items, error);
	return ok &&
	       (!is_scenario || workload->inputs->len == 1 ||
		fail(error, "a workload has one scenario; give each its own [workload NAME]"));
}

static bool read_value(const struct reading *reading, struct study_workload *workload,
		       const struct key *key, const char *value, GError **error)
{
	g_auto(GStrv) items = items_of(value, key->kind == VALUE_BOOTS ? "|" : ",");
	bool is_on = false;

	if (!*items && key->kind != VALUE_ABOUT)
		return fail(error, "'%s' has no value", key->name);
	switch (key->kind) {
	case VALUE_ONE:
		add_option(workload, key->option, "", value);
		break;
	case VALUE_LIST:
	case VALUE_PATHS:
	case VALUE_BOOTS:
		for (char **item = items; *item; item++) {
			g_autofree char *word = key->kind == VALUE_PATHS
							? name_or_path(reading, *item)
							: g_strdup(*item);

			add_option(workload, key->option, "", word);
		}
		break;
	case VALUE_SWITCH:
		if (!keyfile_boolean(value, &is_on, error))
			return false;
		if (is_on)
			add_option(workload, key->option, "", NULL);
		break;
	case VALUE_BASELINE:
		reading->study->baseline = g_strdup(value);
		break;
	case VALUE_THREATS:
		g_strfreev(workload->threats);
		workload->threats = g_steal_pointer(&items);
		break;
	case VALUE_RECORDINGS:
	case VALUE_SCENARIO:
		return read_inputs(reading, workload, key->kind == VALUE_SCENARIO, items, error);
	case VALUE_ABOUT:
		break;
	}
	return true;
}

static const struct key *key_named(const char *name, enum section section, GError **error)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	guint index;

	for (const struct key *key = keys; key < keys + G_N_ELEMENTS(keys); key++) {
		const bool is_named =
			g_str_equal(key->name, name) || g_str_equal(key->other_name, name);

		if (is_named && key->sections & section)
			return key;
		if (is_named) {
			fail(error, "'%s' belongs in %s", name,
			     section == IN_STUDY ? "a [workload NAME]"
						 : "[study], as all workloads share it");
			return NULL;
		}
		if (key->sections & section)
			g_strv_builder_add(builder, key->name);
	}
	if (section == IN_WORKLOAD)
		g_strv_builder_add_many(builder, "domain NAME", "SECTION.KEY", NULL);

	g_auto(GStrv) names = g_strv_builder_end(builder);

	if (choose("key", name, (const char *const *)names, &index, error))
		fail(error, "put a name of your own in place of the capitals in '%s'",
		     names[index]);
	return NULL;
}

static bool read_domain(struct study_workload *workload, const char *name, const char *value,
			GError **error)
{
	g_autofree char *lead = g_strconcat(name, "=", NULL);
	g_auto(GStrv) patterns = items_of(value, ",");

	for (char **pattern = patterns; *pattern; pattern++)
		add_option(workload, "domain", lead, *pattern);
	return *patterns || fail(error, "the domain '%s' has no pattern", name);
}

static bool read_entry(void *data, const struct keyfile_entry *entry, GError **error)
{
	static const char workload_word[] = "workload ";
	static const char domain_word[] = "domain ";
	const struct reading *reading = data;
	const bool is_shared = g_str_equal(entry->section, "study");
	/*
	 * A pattern may have a '#' or a ';' of its own, so only one after a space starts a comment.
	 */
	g_auto(GStrv) halves = g_strsplit(entry->key ? entry->value : "", " ;", 2);
	const char *value = halves[0] ? keyfile_unquote(halves[0]) : "";

	if (!is_shared && !g_str_has_prefix(entry->section, workload_word))
		return fail(error, "expected [study] or [workload NAME], not [%s]", entry->heading);

	g_autofree char *name = g_strdup(is_shared ? "" : entry->heading + strlen(workload_word));
	struct study_workload *workload =
		is_shared ? reading->shared : workload_named(reading->study, keyfile_unquote(name));

	if (!entry->key)
		return true;
	if (!is_shared && g_str_has_prefix(entry->key, domain_word))
		return read_domain(workload, entry->key + strlen(domain_word), value, error);
	if (!is_shared && strchr(entry->key, '.')) {
		g_autofree char *lead = g_strconcat(entry->key, "=", NULL);

		add_option(workload, "set", lead, value);
		return true;
	}

	const struct key *key = key_named(entry->key, is_shared ? IN_STUDY : IN_WORKLOAD, error);

	return key && read_value(reading, workload, key, value, error);
}

static bool share_out(const struct reading *reading, const char *id, GError **error)
{
	const GPtrArray *workloads = reading->study->workloads;

	for (guint i = 0; i < workloads->len; i++) {
		struct study_workload *workload = workloads->pdata[i];

		if (!workload->inputs->len)
			return fail(error, "%s: [workload %s] needs 'recordings' or a 'scenario'",
				    id, workload->name);
		for (guint j = 0; j < reading->shared->options->len; j++)
			g_ptr_array_add(workload->options,
					g_strdup(reading->shared->options->pdata[j]));
		if (!workload->threats)
			workload->threats = g_strdupv(reading->shared->threats);
	}
	return workloads->len ||
	       fail(error, "%s has no [workload NAME] with recordings or a scenario", id);
}

struct study *study_load(const char *id, const struct study_builtins *builtins, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(id);
	struct study *study = g_new0(struct study, 1);
	struct reading reading = { study, workload_new(""), builtins,
				   g_str_equal(folder, ".") ? NULL : folder };

	study->workloads = g_ptr_array_new_with_free_func(workload_free);
	if (!keyfile_load_with_headings("study", id, builtins->studies, read_entry, &reading,
					error) ||
	    !share_out(&reading, id, error))
		g_clear_pointer(&study, study_free);
	workload_free(reading.shared);
	return study;
}

GStrv study_workload_words(const struct study_workload *workload)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	g_strv_builder_add(words, "sweep");
	for (guint i = 0; i < workload->options->len; i++)
		g_strv_builder_add(words, workload->options->pdata[i]);
	for (guint i = 0; i < workload->inputs->len; i++) {
		const char *input = workload->inputs->pdata[i];
		g_autofree char *operand = g_strconcat(*input == '-' ? "./" : "", input, NULL);

		g_strv_builder_add(words, operand);
	}
	return g_strv_builder_end(words);
}
