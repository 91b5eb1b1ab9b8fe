#include "sim/base/error.h"

#include <errno.h>

#include "sim/base/spelling.h"

G_DEFINE_QUARK(ibpbsim_error, ibpbsim_error)

bool fail(GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(
		error, g_error_new_valist(IBPBSIM_ERROR, IBPBSIM_ERROR_FAILED, format, arguments));
	va_end(arguments);
	return false;
}

bool fail_errno(GError **error, const char *action, const char *path)
{
	return fail(error, "cannot %s %s: %s", action, path, g_strerror(errno));
}

void remark(remark_handler handler, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	if (handler)
		handler(text);
}

bool choose(const char *what, const char *word, const char *const *choices, guint *index,
	    GError **error)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (guint i = 0; choices[i]; i++) {
		if (g_ascii_strcasecmp(word, choices[i]) == 0) {
			*index = i;
			return true;
		}
		g_string_append_printf(list, "%s%s", i ? ", " : "", choices[i]);
	}

	g_autofree char *hint = spelling_hint(word, choices);

	return fail(error, "unknown %s '%s'%s; choose from: %s", what, word, hint, list->str);
}
