/*
 * Compares what two kernels have selected at boot, by the names of their variables and feature
 * bits. The rules judge only branch prediction and store bypass. This catches a patch that turns
 * off some other mitigation, which must not pass as clean.
 */
#pragma once

#include "kernel-ref/review/machine/pair.h"

/* The names of both kernels' variables and feature bits. */
struct glossary;

struct glossary *glossary_new(const struct pair *pair);
void glossary_free(struct glossary *glossary);

/* Between pair_select() and pair_start(). Adds the names of those that are set otherwise. */
void compare_variables(const struct glossary *glossary, struct pair *pair, GPtrArray *names);

/* After pair_start(). Adds the names of those that only the unpatched kernel sets. */
void compare_features(const struct glossary *glossary, const struct pair *pair, GPtrArray *names);
