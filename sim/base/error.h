/* The library reports every failure as a GError whose message is one line for the user. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define IBPBSIM_ERROR (ibpbsim_error_quark())
GQuark ibpbsim_error_quark(void);

enum ibpbsim_error {
	IBPBSIM_ERROR_FAILED,
	IBPBSIM_ERROR_NO_DATA, /* the input is sound, but lacks what was asked for */
};

/* Sets the error and returns false. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, for an `action` on `path` that has just set errno. */
bool fail_errno(GError **error, const char *action, const char *path);

/* Takes a line for the user that is no part of a result, at the moment when it arises. */
typedef void (*remark_handler)(const char *text);

/* Does nothing if the handler is NULL. */
void remark(remark_handler handler, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Finds `word` in the NULL-terminated `choices`, ignoring case, or fails and lists them. */
bool choose(const char *what, const char *word, const char *const *choices, guint *index,
	    GError **error);
