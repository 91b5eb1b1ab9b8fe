/* Reads who is in a class: from a file with one id on each line, or from a gradebook's CSV. */
#pragma once

#include "sim/base/error.h"

/* `column` is the heading of the one with the ids, or NULL to go by the usual names. */
GStrv class_list_read(const char *path, const char *column, remark_handler on_remark,
		      GError **error);
