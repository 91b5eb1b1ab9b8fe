/*
 * Reads what people paste to describe a machine: the output of lscpu, of `grep .` in the
 * vulnerabilities folder, of uname, and of cat on /proc/cmdline or /proc/cpuinfo. It may be
 * wrapped, quoted, translated and mixed with prompts, and may stand beside a machine file's own
 * sections.
 */
#pragma once

#include "sim/base/keyfile.h"

/*
 * Gives the handler each fact that was pasted, as the entry that a machine file would have for it.
 * Returns the text with those lines left blank, or "" if no key remains. `unread` gets the
 * lines that it can make nothing of. A text that holds no paste is returned as it is.
 */
char *paste_read(const char *name, const char *text, keyfile_handler handler, void *data,
		 GPtrArray *unread, GError **error);
