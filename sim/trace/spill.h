/* Files for what does not fit in memory, and reading at an offset. */
#pragma once

#include "sim/base/error.h"

/* A descriptor of a file in $TMPDIR that has no name, or -1. */
int spill_open(GError **error);

bool spill_write(int fd, uint64_t offset, const void *bytes, size_t size, GError **error);

/* Fewer bytes than `size` are read only at the end of the file. `name` is for the error. */
gssize read_fully_at(int fd, const char *name, uint64_t offset, void *buffer, size_t size,
		     GError **error);
