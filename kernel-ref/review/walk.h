/*
 * The command explain --tree: steps through a sequence on a tree's own code, with and without
 * patches.
 */
#pragma once

#include "sim/setup/choices.h"

/* Appends the result to `out`, in the format. */
bool perform_walk(const struct request *request, enum format format, GString *out, GError **error);
