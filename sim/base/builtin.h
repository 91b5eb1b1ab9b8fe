/* A data file that is compiled into the program. Lists of them end with a NULL name. */
#pragma once

struct builtin_file {
	const char *name; /* without its folder, or the suffix of its kind */
	const char *text;
};
