/*
 * The catalogue of all that is built in. Each of its lists is read from the table or the files that
 * the program itself uses, so `ibpbsim list`, help and shell completion cannot fall behind them.
 */
#pragma once

#include "sim/base/table.h"

/* The names of the lists; ends with NULL. */
extern const char *const catalogue_lists[];

/* A table of kind, name and about. If `lists` is NULL, it has the first four. */
struct table *catalogue_table(const char *const *lists, GError **error);

/* The names in one list, which must exist. */
GStrv catalogue_names(const char *list);

/* That table for people, with a heading for each list. */
void catalogue_report(const struct table *table, GString *out);
