/* Writes gathered bytes to standard output. */
#pragma once

#include "sim/base/bytes.h"

/* These end the program if they fail. output_write() leaves `out` empty. */
void output_write(GString *out);
void output_seek(uint64_t offset);
void output_finish(void);
