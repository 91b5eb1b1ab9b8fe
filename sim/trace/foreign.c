#include "sim/trace/foreign.h"

#include <string.h>

static const struct signature {
	const char *text;
	bool anywhere; /* in the head, rather than at its start */
	const char *format;
} signatures[] = {
	{ "\027\010Dtracing", false, "a trace.dat file" },
	{ "PERFILE2", false, "a perf.data file" },
	{ "\037\213", false, "gzip data (pipe it in through zcat)" },
	{ "\3757zXZ", false, "xz data (pipe it in through xzcat)" },
	{ "<!DOCTYPE", false, "an HTML page" },
	{ "{", false, "JSON" },
	{ "cpus=", false, "trace-cmd report output" },
	{ "version = ", false, "trace-cmd report output" },
	{ " sched:sched_", true, "perf script output" },
	{ "wait time  sch delay", true, "perf sched timehist output" },
};

bool refuse_foreign(const char *name, const char *head, size_t length, GError **error)
{
	enum {
		HEAD_SIZE = 1024
	};
	const char *format = NULL;

	length = MIN(length, HEAD_SIZE);
	for (size_t i = 0; !format && i < G_N_ELEMENTS(signatures); i++) {
		const char *found = g_strstr_len(head, (gssize)length, signatures[i].text);

		if (found == head || (found && signatures[i].anywhere && *head != '#'))
			format = signatures[i].format;
	}
	if (!format && memchr(head, '\0', length))
		format = "binary data";
	return !format || fail(error, "%s is %s; expected " SUPPORTED_TRACES, name, format);
}
