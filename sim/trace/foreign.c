#include "sim/trace/foreign.h"

#include <string.h>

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

/* A Perfetto trace is a run of packets, each a length-delimited field 1. */
static bool is_perfetto(const uint8_t *head, size_t size)
{
	enum {
		PACKET = 0x0a,
		LONGEST_LENGTH = 4
	};
	size_t at = 0;

	while (at < size && head[at++] == PACKET) {
		size_t length = 0;

		for (uint32_t i = 0; i < LONGEST_LENGTH && at < size; i++) {
			length |= (size_t)(head[at] & 0x7f) << 7 * i;
			if (head[at++] < 0x80)
				break;
		}
		at += length;
		if (at >= size)
			return true;
	}
	return false;
}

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
	if (is_perfetto((const uint8_t *)head, length))
		return refuse(name, "a Perfetto protobuf trace",
			      "traceconv systrace FILE trace.txt", error);
	return fail(error, "%s is binary data; expected " SUPPORTED_TRACES, name);
}
