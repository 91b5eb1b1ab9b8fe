#include "sim/trace/foreign.h"

#include <string.h>

#define PERF_SCRIPT "perf script -F comm,pid,tid,cpu,time,event,trace | ibpbsim replay -"

static const struct signature {
	const char *pattern;
	const char *format;
	const char *remedy; /* FILE stands for the file */
} signatures[] = {
	{ "^\\xfd7zXZ", "xz data", "xzcat FILE | ibpbsim replay -" },
	{ "^BZh\\d1AY", "bzip2 data", "bzcat FILE | ibpbsim replay -" },
	{ "^\\x04\\x22\\x4d\\x18", "lz4 data", "lz4cat FILE | ibpbsim replay -" },
	{ "^PK\\x03\\x04", "a zip archive", "unzip FILE" },
	{ "^(\\xff\\xfe|\\xfe\\xff)", "UTF-16 text",
	  "iconv -f UTF-16 -t UTF-8 FILE | ibpbsim replay -" },
	{ "^2ELIFREP", "a big-endian perf.data file", "perf script -i FILE | ibpbsim replay -" },
	{ "^(\\xef\\xbb\\xbf)?\\s*(\\{\\s*(\"|\\}|$)|\\[\\s*\\{)", "a JSON trace",
	  "jq -r .systemTraceEvents FILE | ibpbsim replay -" },
	{ "(?m)^ *time +cpu .*task name +wait time",
	  "perf sched timehist output, which names only the outgoing task",
	  "ibpbsim replay perf.data, or perf script | ibpbsim replay -" },
};

/*
 * What a line that names a switch and cannot be read says about its layout. The first match counts.
 */
static const struct signature layouts[] = {
	{ "sched_switch: \\{", "babeltrace's text of an LTTng trace",
	  "trace-cmd record -e sched_switch, or perf sched record, in place of LTTng" },
	{ "prev_pid=0x", "ftrace text with the option 'fields'",
	  "echo 0 > options/fields in tracefs, and read its file trace again" },
	{ "/\\* sched_switch: ", "function_graph text without absolute times or CPUs",
	  "echo 1 | tee options/funcgraph-{abstime,cpu,proc} in tracefs, and read its file trace "
	  "again" },
	{ "^sched_switch: ", "ftrace text without its columns",
	  "echo 1 > options/context-info in tracefs, and read its file trace again" },
	{ "^(?!.*\\[\\d+\\] .*sched_switch).*sched:sched_switch",
	  "perf script text without the field cpu", PERF_SCRIPT },
	{ "^(?!.*\\d: ).*sched:sched_switch", "perf script text without the field time",
	  PERF_SCRIPT },
	{ "sched:sched_switch:\\s*$", "perf script text without the field trace", PERF_SCRIPT },
	{ "sched:sched_switch", "perf script text with fields that are not read", PERF_SCRIPT },
	{ "^(?!.*sched_switch)", "perf script text without the field event", PERF_SCRIPT },
};

static bool is_binary(const char *head, size_t size)
{
	enum {
		MOST_CONTROL_CODES = 8
	};
	uint32_t count = 0;

	for (size_t i = 0; i < size; i++)
		count += (uint8_t)head[i] < '\t';
	return count > MOST_CONTROL_CODES || memchr(head, '\0', size);
}

static bool refuse(const char *name, const char *format, const char *remedy, GError **error)
{
	g_autoptr(GString) command = g_string_new(remedy);
	g_autofree char *quoted = g_shell_quote(name);

	if (!g_str_equal(name, "standard input"))
		g_string_replace(command, "FILE", quoted, 1);
	return fail(error, "%s is %s; run: %s", name, format, command->str);
}

bool refuse_foreign(const char *name, const char *head, size_t length, GError **error)
{
	/* A task's name may look like anything, and be the first thing in the file. */
	if (g_regex_match_simple("^[^\\n]{0,80} \\d+\\.\\d+: +[\\w:]+: ", head, G_REGEX_RAW, 0) &&
	    !strstr(head, "\"systemTraceEvents\""))
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++)
		if (g_regex_match_simple(signatures[i].pattern, head, G_REGEX_RAW, 0))
			return refuse(name, signatures[i].format, signatures[i].remedy, error);
	if (!is_binary(head, length) || strstr(head, ": sched_switch: "))
		return true;
	return fail(error, "%s is binary data; expected " SUPPORTED_TRACES, name);
}

bool refuse_layout(const char *name, const char *line, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
		if (g_regex_match_simple(layouts[i].pattern, line, G_REGEX_RAW, 0))
			return refuse(name, layouts[i].format, layouts[i].remedy, error);
	return fail(error,
		    "%s has no readable sched_switch event; expected " SUPPORTED_TRACES
		    ", and not lines such as '%.160s'",
		    name, line);
}
