#include "tools/ibpbsim/progress.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum {
	WIDTH = 40,
	PATIENCE_US = 500000,
	REFRESH_US = 100000
};

static bool is_shown;

void progress_show(double share)
{
	static const char full[WIDTH + 1] = "########################################";
	static int64_t start;
	static int64_t next;
	const int64_t now = g_get_monotonic_time();

	if (!start) {
		start = now;
		next = isatty(STDERR_FILENO) ? now + PATIENCE_US : INT64_MAX;
	}
	if (now < next)
		return;
	next = now + REFRESH_US;
	is_shown = true;
	if (share < 0)
		fprintf(stderr, "\rreading, for %.1f s", (double)(now - start) / G_USEC_PER_SEC);
	else
		fprintf(stderr, "\r[%-*.*s] %3.0f%%", WIDTH, (int)(share * WIDTH), full,
			share * 100);
}

void progress_erase(void)
{
	if (is_shown)
		fprintf(stderr, "\r%*s\r", (int)(WIDTH + sizeof("[] 100%")), "");
	is_shown = false;
}
