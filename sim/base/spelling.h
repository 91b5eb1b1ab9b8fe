/* Guesses what a mistyped name was meant to be. */
#pragma once

#include <stddef.h>

/* Letters added, dropped or changed, and neighbours swapped. Case makes no difference. */
size_t spelling_edits(const char *one, const char *other);

/* " (did you mean 'NAME'?)" for the nearest of the NULL-terminated names, or "" if none is near. */
char *spelling_hint(const char *word, const char *const *names);
