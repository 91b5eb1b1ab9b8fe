/* Builds protobuf's wire format from a text, for small Perfetto traces. */
#pragma once

#include "tests/support/command.h"

/*
 * Each field is its number and then its content:
 *
 *     1:5      an integer         2'name'   a text        3[1 2 3]  a packed list
 *     4{...}   a message          5z{...}   the same with zlib, and 5s{...} with zstd
 */
GByteArray *build_protobuf(const char *text);
