#include "sim/base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "sim/base/ledger.h"

bool output_is_of_kind(const char *path, const struct output_kind *kind)
{
	enum {
		MARK_WITHIN = 64 << 20
	};
	g_autoptr(GMappedFile) file = g_file_test(path, G_FILE_TEST_IS_REGULAR)
					      ? g_mapped_file_new(path, FALSE, NULL)
					      : NULL;
	const size_t size = file ? MIN(g_mapped_file_get_length(file), MARK_WITHIN) : 0;
	const char *bytes = size ? g_mapped_file_get_contents(file) : NULL;

	return bytes && kind->start && size >= strlen(kind->start) &&
	       memcmp(bytes, kind->start, strlen(kind->start)) == 0 &&
	       (!kind->mark || memmem(bytes, size, kind->mark, strlen(kind->mark)));
}

bool output_check(const char *path, const struct output_kind *kind, GError **error)
{
	g_autofree char *target = path_resolve(path);
	g_autofree char *folder = g_path_get_dirname(target);
	const char *input = ledger_find(path);
	GStatBuf status;
	const bool exists = g_stat(path, &status) == 0;

	if (!*path)
		return fail(error, "the %s needs a file name", kind->name);
	if (!exists && errno != ENOENT)
		return fail_errno(error, "write", path);
	if (exists ? S_ISDIR(status.st_mode) : g_str_has_suffix(path, "/"))
		return fail(error, "cannot write %s: %s", path, g_strerror(EISDIR));
	if (input)
		return fail(error, "the %s would overwrite the input %s; give it another name",
			    kind->name, input);
	if (exists && g_access(path, W_OK) != 0)
		return fail_errno(error, "write", path);
	if (exists && !S_ISREG(status.st_mode))
		return true;
	if (exists && status.st_size && !output_is_of_kind(path, kind))
		return fail(
			error,
			"the output would overwrite %s, which is not an earlier %s; remove that "
			"file, or choose another name",
			path, kind->name);
	return g_access(folder, W_OK) == 0 || fail_errno(error, "write", path);
}

/* Root may give the file back to its owner, and anyone else may at least keep its group. */
static bool inherit(int fd, const GStatBuf *old)
{
	const bool has_group = fchown(fd, old->st_uid, old->st_gid) == 0 ||
			       fchown(fd, (uid_t)-1, old->st_gid) == 0;

	return fchmod(fd, old->st_mode & (has_group ? 0777 : 0707)) == 0;
}

static int make_leftover(struct draft *draft, int mode)
{
	g_autofree char *path = g_strconcat(draft->target, ".XXXXXX", NULL);
	const sigset_t signals = interrupt_hold();
	const int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, mode);

	if (fd >= 0) {
		draft->leftover.path = g_steal_pointer(&path);
		interrupt_add_leftover(&draft->leftover);
	}
	interrupt_release(&signals);
	return fd;
}

static int open_descriptor(struct draft *draft, const struct output_kind *kind)
{
	GStatBuf old;
	const bool exists = g_stat(draft->path, &old) == 0;

	if (exists && !S_ISREG(old.st_mode))
		return open(draft->path, O_WRONLY | O_CLOEXEC);
	/* To replace that file would lose what the command prints. */
	if (is_same_file(draft->path, "/dev/stdout"))
		return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);

	const int fd = make_leftover(draft, exists || kind->is_private ? 0600 : 0666);

	/* Some file systems have no modes, and then there is none to keep. */
	if (fd >= 0 && exists)
		inherit(fd, &old);
	return fd;
}

bool draft_open(struct draft *draft, const char *path, const struct output_kind *kind,
		GError **error)
{
	*draft = (struct draft){ g_strdup(path), .target = path_resolve(path) };
	if (!output_check(path, kind, error))
		return false;

	const int fd = open_descriptor(draft, kind);

	draft->file = fd >= 0 ? fdopen(fd, "w") : NULL;
	return draft->file || fail_errno(error, "write", path);
}

static bool close_file(struct draft *draft, GError **error)
{
	if (!draft->file)
		return true;

	const bool failed_earlier = ferror(draft->file);

	return (fclose(g_steal_pointer(&draft->file)) == 0 && !failed_earlier) ||
	       fail_errno(error, "write", draft->path);
}

/* The room is taken first, so that a full disk cannot leave half of each file. */
static bool copy_over(const char *from_path, const char *to_path)
{
	const int from = open(from_path, O_RDONLY | O_CLOEXEC);
	const int to = open(to_path, O_WRONLY | O_CLOEXEC);
	struct stat status;
	bool ok = from >= 0 && to >= 0 && fstat(from, &status) == 0 &&
		  (fallocate(to, FALLOC_FL_KEEP_SIZE, 0, MAX(status.st_size, 1)) == 0 ||
		   errno == EOPNOTSUPP);

	for (off_t done = 0; ok && done < status.st_size;)
		ok = sendfile(to, from, &done, (size_t)(status.st_size - done)) > 0;
	ok = ok && ftruncate(to, status.st_size) == 0;
	if (from >= 0)
		close(from);
	return to >= 0 && close(to) == 0 && ok;
}

static void forget_leftover(struct draft *draft)
{
	interrupt_drop_leftover(&draft->leftover);
	g_clear_pointer(&draft->leftover.path, g_free);
}

/* A rename would leave a file's other hard links with the old content. */
static bool take_place(struct draft *draft, GError **error)
{
	const char *path = draft->leftover.path;
	GStatBuf old;

	if (!path)
		return true;
	if (g_stat(draft->target, &old) == 0 && old.st_nlink > 1)
		return copy_over(path, draft->target) || fail_errno(error, "write", draft->path);
	if (g_rename(path, draft->target) != 0)
		return fail_errno(error, "write", draft->path);
	forget_leftover(draft);
	return true;
}

static bool commit_all(struct draft *const *drafts, size_t count, GError **error)
{
	bool ok = true;

	for (size_t i = 0; ok && i < count; i++)
		ok = close_file(drafts[i], error);

	const sigset_t signals = interrupt_hold();

	for (size_t i = 0; ok && i < count; i++)
		ok = take_place(drafts[i], error);
	interrupt_release(&signals);
	return ok;
}

bool draft_commit(struct draft *draft, GError **error)
{
	return commit_all(&draft, 1, error);
}

void draft_clear(struct draft *draft)
{
	close_file(draft, NULL);

	const sigset_t signals = interrupt_hold();

	if (draft->leftover.path) {
		g_unlink(draft->leftover.path);
		forget_leftover(draft);
	}
	interrupt_release(&signals);
	g_free(draft->target);
	g_free(draft->path);
}

bool draft_write(const char *path, const struct output_kind *kind, const char *text, GError **error)
{
	g_autoptr(GPtrArray) drafts = drafts_new();
	g_autoptr(GString) content = g_string_new(text);

	return drafts_write(drafts, path, kind, content, error) && drafts_commit(drafts, error);
}

static void free_draft(gpointer draft)
{
	draft_clear(draft);
	g_free(draft);
}

GPtrArray *drafts_new(void)
{
	return g_ptr_array_new_with_free_func(free_draft);
}

struct draft *drafts_open(GPtrArray *drafts, const char *path, const struct output_kind *kind,
			  GError **error)
{
	for (guint i = 0; i < drafts->len; i++) {
		const struct draft *other = drafts->pdata[i];

		if (is_same_file(path, other->path)) {
			fail(error, "%s and %s are one file, and both would be written",
			     other->path, path);
			return NULL;
		}
	}

	struct draft *draft = g_new(struct draft, 1);

	g_ptr_array_add(drafts, draft);
	return draft_open(draft, path, kind, error) ? draft : NULL;
}

const char *drafts_write(GPtrArray *drafts, const char *path, const struct output_kind *kind,
			 const GString *content, GError **error)
{
	struct draft *draft = drafts_open(drafts, path, kind, error);

	if (!draft)
		return NULL;
	fwrite(content->str, 1, content->len, draft->file);
	if (!close_file(draft, error))
		return NULL;
	return draft->leftover.path ? draft->leftover.path : draft->target;
}

bool drafts_commit(GPtrArray *drafts, GError **error)
{
	return commit_all((struct draft *const *)drafts->pdata, drafts->len, error);
}
