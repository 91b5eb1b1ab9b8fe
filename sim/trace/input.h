/* A stream of bytes from a file or standard input, unpacked if it is zstd. */
#pragma once

#include "sim/base/error.h"

struct input;

/* "-" is standard input. */
struct input *input_open(const char *path, GError **error);
void input_close(struct input *input);

/* Returns the number of bytes read, 0 at the end, or -1. */
gssize input_read(struct input *input, void *buffer, size_t size, GError **error);

/* The path, or "standard input". */
const char *input_name(const struct input *input);

/* At the end: whether it came in the middle of a compressed frame. */
bool input_was_cut(const struct input *input);
