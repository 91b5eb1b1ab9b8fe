/* Writes a figure: NAME.gp and NAME.tsv, and the image that gnuplot draws from them. */
#pragma once

#include "sim/study/plot/plot.h"

/* Fails unless the path ends in .svg, .png or .pdf, and all three files may be written. */
bool figure_check_path(const char *path, GError **error);

/* Removes the image and the two files beside it, if ibpbsim has drawn it. */
void figure_remove(const char *path);

bool gnuplot_is_installed(void);

/* Adds the files to `drafts`. `image` gets the image's bytes; without gnuplot there is none. */
bool figure_write(const struct plot *figure, const char *path, GPtrArray *drafts, GString *image,
		  GError **error);
