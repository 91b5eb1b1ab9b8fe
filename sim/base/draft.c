#include "sim/base/draft.h"

#include <fcntl.h>
#include <glib/gstdio.h>

static FILE *open_file(struct draft *draft)
{
	GStatBuf status;

	if (g_lstat(draft->path, &status) == 0 && !S_ISREG(status.st_mode))
		return fopen(draft->path, "w");

	g_autofree char *draft_path = g_strconcat(draft->path, ".XXXXXX", NULL);
	const int fd = g_mkstemp_full(draft_path, O_RDWR | O_CLOEXEC, 0666);

	if (fd < 0)
		return NULL;
	draft->draft_path = g_steal_pointer(&draft_path);
	return fdopen(fd, "w");
}

bool draft_open(struct draft *draft, const char *path, GError **error)
{
	*draft = (struct draft){ .path = g_strdup(path) };
	draft->file = open_file(draft);
	return draft->file || fail_errno(error, "write", path);
}

bool draft_commit(struct draft *draft, GError **error)
{
	const bool failed_earlier = ferror(draft->file);

	if (fclose(g_steal_pointer(&draft->file)) != 0 || failed_earlier ||
	    (draft->draft_path && g_rename(draft->draft_path, draft->path) != 0))
		return fail_errno(error, "write", draft->path);
	g_clear_pointer(&draft->draft_path, g_free);
	return true;
}

void draft_clear(struct draft *draft)
{
	if (draft->file)
		fclose(draft->file);
	if (draft->draft_path)
		g_unlink(draft->draft_path);
	g_free(draft->draft_path);
	g_free(draft->path);
}

bool draft_write(const char *path, const char *text, GError **error)
{
	struct draft draft;
	bool ok = draft_open(&draft, path, error);

	if (ok) {
		fputs(text, draft.file);
		ok = draft_commit(&draft, error);
	}
	draft_clear(&draft);
	return ok;
}

bool is_same_file(const char *path, const char *other_path)
{
	GStatBuf one;
	GStatBuf other;

	return other_path && g_stat(path, &one) == 0 && S_ISREG(one.st_mode) &&
	       g_stat(g_str_equal(other_path, "-") ? "/dev/stdin" : other_path, &other) == 0 &&
	       one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}
