#include "kernel-ref/review/build/build.h"

#include <fcntl.h>
#include <ftw.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "sim/base/builtin.h"
#include "sim/setup/request.h"

/* Generated from kernel-ref/harness. */
extern const struct builtin_file builtin_harness[];

enum {
	KEPT_BUILDS = 40,
	NAME_DIGITS = 16,
};

/* A build is whole once a file with this suffix lies beside its folder, out of a patch's reach. */
#define DONE ".done"

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status;
	(void)kind;
	(void)place;
	remove(path);
	return 0;
}

void remove_folder(const char *folder)
{
	nftw(folder, remove_entry, 32, FTW_DEPTH | FTW_PHYS);
}

static void add_text(GChecksum *checksum, const char *text)
{
	g_checksum_update(checksum, (const guchar *)(text ? text : ""),
			  text ? (gssize)strlen(text) + 1 : 0);
}

static char *folder_for(const struct workshop *workshop, const char *kind, GChecksum *checksum)
{
	return g_strdup_printf("%s/%s-%.*s", workshop->cache, kind, NAME_DIGITS,
			       g_checksum_get_string(checksum));
}

static bool write_in(const char *folder, const char *name, const char *text, GError **error)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	if (g_mkdir_with_parents(folder, 0700) != 0)
		return fail_errno(error, "create", folder);
	return g_file_test(path, G_FILE_TEST_EXISTS) || g_file_set_contents(path, text, -1, error);
}

/* The harness is compiled into the program, so that it works from anywhere. */
static bool unpack_harness(struct workshop *workshop, GError **error)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	bool ok = true;

	for (const struct builtin_file *file = builtin_harness; file->name; file++)
		add_text(checksum, file->text);
	workshop->harness = folder_for(workshop, "harness", checksum);
	for (const struct builtin_file *file = builtin_harness; ok && file->name; file++)
		ok = write_in(workshop->harness, file->name, file->text, error);
	return ok;
}

static void free_build(gpointer data)
{
	struct kernel_build *build = data;

	g_free(build->folder);
	g_free(build->release);
	g_strfreev(build->touched);
	g_strfreev(build->stubs);
	g_array_unref(build->symbols);
	g_free(build);
}

static char *real_path(const char *path)
{
	char *resolved = realpath(path, NULL);
	char *copy = resolved ? g_strdup(resolved) : g_canonicalize_filename(path, NULL);

	free(resolved);
	return copy;
}

bool workshop_open(struct workshop *workshop, const char *tree, const char *config,
		   bool is_confined, remark_handler progress, GError **error)
{
	static const char *const landmarks[] = { "Makefile", "arch/x86/mm/tlb.c",
						 "arch/x86/kernel/cpu/bugs.c",
						 "arch/x86/kvm/x86.c" };
	g_autofree char *cache = g_build_filename(g_get_user_cache_dir(), "ibpbsim", NULL);

	*workshop = (struct workshop){ real_path(tree), .is_confined = is_confined,
				       .progress = progress,
				       .builds = g_ptr_array_new_with_free_func(free_build) };
	for (size_t i = 0; i < G_N_ELEMENTS(landmarks); i++) {
		g_autofree char *path = g_build_filename(tree, landmarks[i], NULL);

		if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
			return fail(error, "%s is not a Linux source tree: it has no %s", tree,
				    landmarks[i]);
	}
	if (config && !g_file_get_contents(config, &workshop->config, NULL, NULL))
		return fail_errno(error, "read the configuration", config);
	if (config && !g_regex_match_simple("^CONFIG_X86_64=y", workshop->config,
					    G_REGEX_RAW | G_REGEX_MULTILINE, 0))
		return fail(error,
			    "%s is not the .config of an x86-64 kernel: it lacks CONFIG_X86_64=y",
			    config);
	if (g_mkdir_with_parents(cache, 0700) != 0)
		return fail_errno(error, "create", cache);
	workshop->cache = real_path(cache);
	if (strpbrk(workshop->cache, " \t\n:"))
		return fail(error,
			    "Kbuild cannot work in %s, which has a space or colon in its name; set "
			    "XDG_CACHE_HOME to another folder",
			    workshop->cache);
	return (!is_confined || confinement_works(error)) && unpack_harness(workshop, error);
}

void workshop_close(struct workshop *workshop)
{
	g_free(workshop->tree);
	g_free(workshop->cache);
	g_free(workshop->harness);
	g_free(workshop->config);
	g_clear_pointer(&workshop->builds, g_ptr_array_unref);
}

static time_t time_of(const char *path)
{
	GStatBuf status;

	return g_stat(path, &status) == 0 ? status.st_mtime : 0;
}

static gint newest_first(gconstpointer a, gconstpointer b)
{
	const time_t first = time_of(*(const char *const *)a);
	const time_t second = time_of(*(const char *const *)b);

	return (first < second) - (first > second);
}

/* Whether it is what a command has left behind a day ago or more, such as an unfinished build. */
static bool is_abandoned(const char *path, const char *name)
{
	g_autofree char *mark = g_strconcat(path, DONE, NULL);

	return g_regex_match_simple("^(build|seed|counts)-", name, G_REGEX_RAW, 0) &&
	       !g_file_test(mark, G_FILE_TEST_EXISTS) &&
	       time(NULL) - time_of(path) > G_TIME_SPAN_DAY / G_TIME_SPAN_SECOND;
}

/* Forgets the builds that have gone unused for longest. */
static void prune(const struct workshop *workshop)
{
	g_autoptr(GDir) cache = g_dir_open(workshop->cache, 0, NULL);
	g_autoptr(GPtrArray) marks = g_ptr_array_new_with_free_func(g_free);

	for (const char *name; cache && (name = g_dir_read_name(cache));) {
		g_autofree char *path = g_build_filename(workshop->cache, name, NULL);

		if (g_str_has_suffix(name, DONE))
			g_ptr_array_add(marks, g_steal_pointer(&path));
		else if (is_abandoned(path, name))
			remove_folder(path);
	}
	g_ptr_array_sort(marks, newest_first);
	for (guint i = KEPT_BUILDS + workshop->builds->len; i < marks->len; i++) {
		char *mark = marks->pdata[i];

		g_unlink(mark);
		mark[strlen(mark) - strlen(DONE)] = '\0';
		remove_folder(mark);
	}
}

static char *run_script(const struct workshop *workshop, const char *name,
			const char *const *arguments, const char *readable, const char *writable,
			GError **error)
{
	g_autofree char *script = g_build_filename(workshop->harness, name, NULL);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	g_strv_builder_add_many(builder, "bash", script, NULL);
	g_strv_builder_addv(builder, (const char **)arguments);

	g_auto(GStrv) command = g_strv_builder_end(builder);
	const struct view view = { workshop->is_confined,
				   WORDS(workshop->tree, workshop->harness, readable), writable };

	return confined_output(&view, (const char *const *)command, workshop->progress, error);
}

static bool lay_out(const struct workshop *workshop, const char *folder,
		    struct patch *const *patches, guint count, GError **error)
{
	g_autofree char *inbox = g_build_filename(folder, "patches", NULL);
	bool ok = true;

	remove_folder(folder);
	if (g_mkdir(folder, 0700) != 0)
		return fail_errno(error, "create", folder);
	for (guint i = 0; ok && i < count; i++) {
		const struct patch *patch = patches[i];
		g_autofree char *name = g_strdup_printf("%05u", i);
		g_autofree char *text =
			g_str_has_suffix(patch->source, patch->subject)
				? g_strdup_printf("%s\n%s", patch->source, patch->diff)
				: g_strdup_printf("'%s' in %s\n%s", patch->subject, patch->source,
						  patch->diff);

		ok = write_in(inbox, name, text, error);
	}
	return ok && (!workshop->config || write_in(folder, "config", workshop->config, error));
}

/* Builds in `folder`, unless that has been done. Without a parent it is the seed of all builds. */
static bool make(const struct workshop *workshop, const char *folder, const char *parent,
		 struct patch *const *patches, guint count, GError **error)
{
	g_autofree char *mark = g_strconcat(folder, DONE, NULL);

	if (g_utime(mark, NULL) == 0)
		return true;

	/* Another command may be making the same build. */
	g_autofree char *lock_path = g_strconcat(folder, ".lock", NULL);
	const int lock = open(lock_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	g_autofree char *output = NULL;
	bool ok = (lock >= 0 && flock(lock, LOCK_EX) == 0) || fail_errno(error, "lock", lock_path);

	if (ok && !g_file_test(mark, G_FILE_TEST_EXISTS)) {
		prune(workshop);
		if (lay_out(workshop, folder, patches, count, error))
			output = run_script(
				workshop, "build.sh",
				WORDS(parent ? "derive" : "seed", workshop->tree, folder, parent),
				parent, folder, error);
		ok = output && g_file_set_contents(mark, "", 0, error);
		if (!ok)
			remove_folder(folder);
	}
	if (lock >= 0)
		close(lock);
	return ok;
}

char *kernel_build_text(const struct kernel_build *build, const char *name)
{
	g_autofree char *path = g_build_filename(build->folder, name, NULL);
	char *text = NULL;

	/* A patch's Makefile could have left a link here, to a file that it may not read itself. */
	if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK) && g_file_test(path, G_FILE_TEST_IS_REGULAR))
		g_file_get_contents(path, &text, NULL, NULL);
	return text;
}

static GStrv lines_of(const struct kernel_build *build, const char *name)
{
	g_autofree char *text = kernel_build_text(build, name);

	return g_strsplit(text ? g_strchomp(text) : "", "\n", -1);
}

/* "ADDRESS SIZE NAME" */
static GArray *read_symbols(const struct kernel_build *build)
{
	g_auto(GStrv) lines = lines_of(build, "symbols");
	GArray *symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));

	for (char **line = lines; *line; line++) {
		struct symbol symbol;
		char *at;

		symbol.address = g_ascii_strtoull(*line, &at, 16);
		symbol.size = g_ascii_strtoull(at, &at, 16);
		symbol.name = g_intern_string(g_strchug(at));
		g_array_append_val(symbols, symbol);
	}
	return symbols;
}

static const struct kernel_build *derive(struct workshop *workshop, const char *from,
					 const struct kernel_build *parent,
					 struct patch *const *patches, guint count, GError **error)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);

	add_text(checksum, from);
	add_text(checksum, workshop->harness);
	for (guint i = 0; i < count; i++)
		add_text(checksum, patches[i]->diff);

	g_autofree char *folder = folder_for(workshop, "build", checksum);

	if (!make(workshop, folder, from, patches, count, error))
		return NULL;

	struct kernel_build *build = g_new0(struct kernel_build, 1);

	*build = (struct kernel_build){ workshop, parent, .folder = g_steal_pointer(&folder) };

	g_auto(GStrv) release = lines_of(build, "release");

	build->release = g_strdup(release[0] ? release[0] : "");
	build->touched = lines_of(build, "touched");
	build->stubs = lines_of(build, "stubs");
	build->symbols = read_symbols(build);
	g_ptr_array_add(workshop->builds, build);
	return build;
}

const struct kernel_build *kernel_build_of_tree(struct workshop *workshop, GError **error)
{
	static const char *const ingredients[] = { "needed.config", "wanted.config", "traps.h",
						   "traps.s" };
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	g_autofree char *stamp =
		run_script(workshop, "build.sh", WORDS("stamp", workshop->tree), NULL, NULL, error);

	if (!stamp)
		return NULL;
	add_text(checksum, workshop->cache);
	add_text(checksum, workshop->tree);
	add_text(checksum, stamp);
	add_text(checksum, workshop->config);
	for (size_t i = 0; i < G_N_ELEMENTS(ingredients); i++)
		add_text(checksum, builtin_find(builtin_harness, ingredients[i])->text);

	g_autofree char *seed = folder_for(workshop, "seed", checksum);

	return make(workshop, seed, NULL, NULL, 0, error)
		       ? derive(workshop, seed, NULL, NULL, 0, error)
		       : NULL;
}

const struct kernel_build *kernel_build_derive(struct workshop *workshop,
					       const struct kernel_build *parent,
					       struct patch *const *patches, guint count,
					       GError **error)
{
	return count ? derive(workshop, parent->folder, parent, patches, count, error) : parent;
}

static int compare_to_symbol(const void *key, const void *element)
{
	const uint64_t address = *(const uint64_t *)key;
	const struct symbol *symbol = element;

	return address < symbol->address ? -1 : address - symbol->address >= symbol->size;
}

const struct symbol *kernel_build_symbol(const struct kernel_build *build, uint64_t address)
{
	return bsearch(&address, build->symbols->data, build->symbols->len, sizeof(struct symbol),
		       compare_to_symbol);
}

char *kernel_build_ask(const struct kernel_build *build, const char *script,
		       const char *const *arguments, const char *writable, GError **error)
{
	return run_script(build->workshop, script, arguments, build->folder, writable, error);
}
