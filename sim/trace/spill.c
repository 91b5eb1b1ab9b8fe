#include "sim/trace/spill.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

int spill_open(GError **error)
{
	g_autofree char *path = NULL;
	const int fd = g_file_open_tmp("ibpbsim-XXXXXX", &path, error);

	if (fd >= 0)
		g_unlink(path);
	return fd;
}

bool spill_write(int fd, uint64_t offset, const void *bytes, size_t size, GError **error)
{
	for (size_t done = 0; done < size;) {
		const gssize count =
			pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));

		if (count < 0 && errno != EINTR)
			return fail_errno(error, "write a temporary file in", g_get_tmp_dir());
		done += (size_t)MAX(count, 0);
	}
	return true;
}

gssize read_fully_at(int fd, const char *name, uint64_t offset, void *buffer, size_t size,
		     GError **error)
{
	size_t done = 0;

	while (done < size) {
		const gssize count =
			pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done));

		if (count == 0)
			break;
		if (count < 0 && errno != EINTR) {
			fail_errno(error, "read", name);
			return -1;
		}
		done += (size_t)MAX(count, 0);
	}
	return (gssize)done;
}
