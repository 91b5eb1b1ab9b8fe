/* What sweep and merge print. */
#pragma once

#include "sim/store/store.h"
#include "tools/cli.h"

bool summarize(struct store *store, enum format format, GString *out, GError **error);
