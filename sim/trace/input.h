/* The bytes of a file or of standard input, unpacked if they are zstd or gzip. */
#pragma once

#include "sim/base/builtin.h"
#include "sim/base/error.h"

enum {
	INPUT_HEAD_SIZE = 4096
};

struct input;

struct origin {
	const char *path;		    /* "-" is standard input */
	const struct builtin_file *builtin; /* if set, it is read, and the path only names it */
	bool hashed;
};

struct input *input_open(const struct origin *origin, GError **error);
void input_close(struct input *input);

/* The path, or "standard input". */
const char *input_name(const struct input *input);

/* "zstd", "gzip" or "zlib"; or NULL. */
const char *input_compression(const struct input *input);

/* The first bytes, which are still to be read. A zero byte follows them. */
const char *input_head(const struct input *input, size_t *size);

/* Returns the number of bytes read, 0 at the end, or -1. */
gssize input_read(struct input *input, void *buffer, size_t size, GError **error);

/* At the end: whether it came in the middle of a compressed frame. */
bool input_was_cut(const struct input *input);

/*
 * In place of input_read(). What is compressed or comes through a pipe is first copied to a
 * temporary file, which has no name and so cannot be left behind.
 */
bool input_make_seekable(struct input *input, GError **error);

/* For a second pass over a seekable input. */
void input_restart_progress(struct input *input);

/*
 * At the end: fails if a file that was read at offsets has been written to since it was opened.
 * Its parts may then be of two versions, and its hash of a third.
 */
bool input_check_unchanged(const struct input *input, GError **error);

uint64_t input_size(const struct input *input);

/* Fewer bytes than `size` are read only at the end of the file. */
gssize input_read_at(struct input *input, uint64_t offset, void *buffer, size_t size,
		     GError **error);

/* The SHA-256 of all its bytes as they came, or NULL. No more can be read after this. */
char *input_finish_hash(struct input *input);

/* How much has been read, from 0 to 1; or less than 0 if the size is unknown. */
double input_progress(const struct input *input);
