#include "tools/bench/gen/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

static _Noreturn void fail(const char *what, const char *why)
{
	fprintf(stderr, "gen_trace: cannot %s standard output: %s\n", what, why);
	exit(EXIT_FAILURE);
}

void output_write(GString *out)
{
	if (fwrite(out->str, 1, out->len, stdout) != out->len)
		fail("write to", g_strerror(errno));
	g_string_truncate(out, 0);
}

void output_seek(uint64_t offset)
{
	if (fseeko(stdout, (off_t)offset, SEEK_SET) != 0)
		fail("seek in", g_strerror(errno));
	/* There a seek succeeds, but the next write ignores it. */
	if (fcntl(fileno(stdout), F_GETFL) & O_APPEND)
		fail("seek in", "it is open for appending");
}

void output_finish(void)
{
	if (fflush(stdout) != 0)
		fail("write to", g_strerror(errno));
}
