#include "kernel-ref/review/build.h"

#include <glib/gstdio.h>
#include <string.h>

struct symbol {
	uint64_t address;
	uint64_t size;
	char *name;
};

/* The harness is compiled into the program, so that it works from anywhere. */
static char *unpack_harness(const struct builtin_file *harness, const char *cache, GError **error)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);

	for (const struct builtin_file *file = harness; file->name; file++)
		g_checksum_update(checksum, (const guchar *)file->text, -1);

	g_autofree char *folder =
		g_strdup_printf("%s/harness-%.16s", cache, g_checksum_get_string(checksum));

	if (g_mkdir_with_parents(folder, 0700) != 0) {
		fail_errno(error, "create", folder);
		return NULL;
	}
	for (const struct builtin_file *file = harness; file->name; file++) {
		g_autofree char *path = g_build_filename(folder, file->name, NULL);

		if (!g_file_test(path, G_FILE_TEST_EXISTS) &&
		    !g_file_set_contents(path, file->text, -1, error))
			return NULL;
	}
	return g_build_filename(folder, "build.sh", NULL);
}

static char *run_script(const struct builtin_file *harness, const char *tree,
			const char *const *patches, GError **error)
{
	g_autofree char *chosen = g_build_filename(g_get_user_cache_dir(), "ibpbsim", NULL);
	g_autofree char *cache = g_canonicalize_filename(chosen, NULL);
	g_autofree char *script = unpack_harness(harness, cache, error);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *out = NULL;
	gint status;

	if (!script)
		return NULL;
	g_strv_builder_add_many(builder, "bash", script, cache, tree, NULL);
	for (; patches && *patches; patches++)
		g_strv_builder_add(builder, *patches);

	g_auto(GStrv) argv = g_strv_builder_end(builder);

	if (!g_spawn_sync(NULL, argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &out, NULL, &status,
			  error))
		return NULL;
	g_strchomp(out);
	if (g_spawn_check_wait_status(status, NULL))
		return g_steal_pointer(&out);
	fail(error, "%s", *out ? out : "the kernel's files could not be built");
	return NULL;
}

/* A file that is not there has no lines. */
static GStrv lines_of(const struct kernel_build *build, const char *name)
{
	g_autofree char *path = g_build_filename(build->folder, name, NULL);
	g_autofree char *text = NULL;

	return g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? g_strchomp(text) : "",
			  "\n", -1);
}

static char *first_line(const struct kernel_build *build, const char *name)
{
	g_auto(GStrv) lines = lines_of(build, name);

	return g_strdup(lines[0] ? lines[0] : "");
}

static void clear_symbol(gpointer symbol)
{
	g_free(((struct symbol *)symbol)->name);
}

/* "ADDRESS SIZE NAME", where the compiler may have added a suffix such as ".part.0". */
static GArray *read_symbols(const struct kernel_build *build)
{
	g_auto(GStrv) lines = lines_of(build, "symbols");
	GArray *symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));

	g_array_set_clear_func(symbols, clear_symbol);
	for (char **line = lines; *line; line++) {
		struct symbol symbol;
		char *at;

		symbol.address = g_ascii_strtoull(*line, &at, 16);
		symbol.size = g_ascii_strtoull(at, &at, 16);
		at += *at == ' ';
		symbol.name = g_strndup(at, strcspn(at, "."));
		g_array_append_val(symbols, symbol);
	}
	return symbols;
}

struct kernel_build *kernel_build_new(const struct builtin_file *harness, const char *tree,
				      const char *const *patches, GError **error)
{
	char *folder = run_script(harness, tree, patches, error);

	if (!folder)
		return NULL;

	struct kernel_build *build = g_new0(struct kernel_build, 1);
	g_autofree char *mark = g_build_filename(folder, "reads_filters", NULL);

	build->folder = folder;
	build->release = first_line(build, "release");
	build->patch_hash = first_line(build, "patch_hash");
	build->reads_filters = g_file_test(mark, G_FILE_TEST_EXISTS);
	build->missing = lines_of(build, "missing");
	build->symbols = read_symbols(build);
	build->functions_run = g_hash_table_new(g_str_hash, g_str_equal);
	build->kernels = g_ptr_array_new();
	return build;
}

void kernel_build_free(struct kernel_build *build)
{
	if (!build)
		return;
	g_free(build->folder);
	g_free(build->release);
	g_free(build->patch_hash);
	g_strfreev(build->missing);
	g_array_unref(build->symbols);
	g_hash_table_unref(build->functions_run);
	g_ptr_array_unref(build->kernels);
	g_free(build);
}

const char *kernel_build_symbol(const struct kernel_build *build, uint64_t address)
{
	for (guint i = 0; i < build->symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(build->symbols, struct symbol, i);

		if (address - symbol->address < symbol->size)
			return symbol->name;
	}
	return NULL;
}

static bool has_symbol(const struct kernel_build *build, const char *function)
{
	for (guint i = 0; i < build->symbols->len; i++)
		if (g_str_equal(g_array_index(build->symbols, struct symbol, i).name, function))
			return true;
	return false;
}

/*
 * `use` is build.sh's word for the file. A function without a symbol has been inlined. It is taken
 * to run with its callers, except in files of which little runs: KVM, idle and smpboot.c.
 */
static char *why_unchecked(const struct kernel_build *build, const char *use, const char *function)
{
	if (g_str_equal(use, "absent"))
		return g_strdup("not compiled");
	if (has_symbol(build, function))
		return g_hash_table_contains(build->functions_run, function)
			       ? NULL
			       : g_strdup_printf("%s() never ran", function);
	if (g_str_equal(use, "run") || (g_str_equal(use, "partly") && g_str_equal(function, "-")))
		return NULL;
	return g_strdup("compiled, but not known to have run");
}

GStrv kernel_build_unchecked(const struct kernel_build *build)
{
	enum {
		FILE_NAME,
		LINE,
		USE,
		FUNCTION,
		FIELDS
	};
	g_auto(GStrv) hunks = lines_of(build, "hunks");
	GPtrArray *unchecked = g_ptr_array_new();

	for (char **hunk = hunks; *hunk; hunk++) {
		g_auto(GStrv) fields = g_strsplit(*hunk, " ", FIELDS);
		g_autofree char *why = NULL;

		if (g_strv_length(fields) < FIELDS)
			continue;
		why = why_unchecked(build, fields[USE], fields[FUNCTION]);
		if (why)
			g_ptr_array_add(unchecked, g_strdup_printf("%s:%s: %s", fields[FILE_NAME],
								   fields[LINE], why));
	}
	g_ptr_array_add(unchecked, NULL);
	return (GStrv)g_ptr_array_free(unchecked, FALSE);
}
