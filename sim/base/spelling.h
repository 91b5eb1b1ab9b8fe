/* Guesses what a mistyped name was meant to be. */
#pragma once

/* " (did you mean 'NAME'?)" for the nearest of the NULL-terminated names, or "" if none is near. */
char *spelling_hint(const char *word, const char *const *names);
