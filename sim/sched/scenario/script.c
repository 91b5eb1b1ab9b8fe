/* Reads what a task does. */
#include <string.h>

#include "sim/base/quantity.h"
#include "sim/core/engine.h"
#include "sim/sched/scenario/reading.h"

enum {
	MAX_TIMES = 10000,
	SMALLEST_IMAGE = 64
};

static const char *const verb_words[] = { "compute", "sleep",	"syscall", "yield",   "send",
					  "reply",   "receive", "fork",	   "thread",  "wait",
					  "exec",    "exit",	"prctl",   "seccomp", "ebpf",
					  "unload",  "guest",	"offline", "online",  NULL };
static const uint8_t verbs[] = { VERB_COMPUTE, VERB_SLEEP,   VERB_SYSCALL, VERB_YIELD,	 VERB_SEND,
				 VERB_REPLY,   VERB_RECEIVE, VERB_FORK,	   VERB_THREAD,	 VERB_WAIT,
				 VERB_EXEC,    VERB_EXIT,    VERB_PRCTL,   VERB_SECCOMP, VERB_EBPF,
				 VERB_UNLOAD,  VERB_GUEST,   VERB_OFFLINE, VERB_ONLINE };

static bool read_size(const char *text, uint32_t *size, GError **error)
{
	static const char *const units[] = { "B", "KiB", "MiB", NULL };
	struct range range = { 0 };
	guint unit = 0;

	*size = SMALLEST_IMAGE;
	if (!*text)
		return true;
	if (!quantity_read(text, units, &range, &unit, error))
		return false;

	const double bytes = range.low * (double)(1U << 10 * unit);

	if (range.low != range.high || bytes < 1 || bytes > 1U << 30)
		return fail(error, "a size is one number from 1 B to 1024 MiB, not '%s'", text);
	*size = (uint32_t)bytes;
	return true;
}

static bool read_prctl(const char *text, struct action *action, GError **error)
{
	static const char *const words[] = { "disable",	    "enable",	  "force-disable",
					     "sandbox",	    "protect",	  "default",
					     "disable-ssb", "enable-ssb", NULL };
	static const uint8_t arguments[][2] = {
		{ IBPB_PR_INDIRECT_BRANCH, IBPB_PR_DISABLE },
		{ IBPB_PR_INDIRECT_BRANCH, IBPB_PR_ENABLE },
		{ IBPB_PR_INDIRECT_BRANCH, IBPB_PR_FORCE_DISABLE },
		{ IBPB_PR_IBPB_MODE, IBPB_MODE_SANDBOX },
		{ IBPB_PR_IBPB_MODE, IBPB_MODE_PROTECT },
		{ IBPB_PR_IBPB_MODE, IBPB_MODE_DEFAULT },
		{ IBPB_PR_STORE_BYPASS, IBPB_PR_DISABLE },
		{ IBPB_PR_STORE_BYPASS, IBPB_PR_ENABLE },
	};
	guint word;

	if (!choose("request", text, words, &word, error))
		return false;
	action->which = arguments[word][0];
	action->value = arguments[word][1];
	return true;
}

/* Splits off the first word, and returns the rest. */
static char *cut_word(char *text)
{
	char *rest = text + strcspn(text, " ");

	if (*rest)
		*rest++ = '\0';
	return rest;
}

static bool read_seccomp(char *text, struct action *action, GError **error)
{
	static const char *const words[] = { "tsync", "spec-allow", NULL };
	static const uint8_t flags[] = { SECCOMP_TSYNC, SECCOMP_SPEC_ALLOW };
	guint word;

	while (g_ascii_isalpha(*text)) {
		char *rest = cut_word(text);

		if (!choose("seccomp flag", text, words, &word, error))
			return false;
		action->value |= flags[word];
		text = rest;
	}
	return read_size(text, &action->size, error);
}

static bool read_argument(struct reading *reading, const char *verb, char *text,
			  struct action *action, GError **error)
{
	switch (action->verb) {
	case VERB_COMPUTE:
	case VERB_SLEEP:
		return *text ? read_duration(reading, text, true, &action->time, error)
			     : fail(error, "'%s' needs a time, such as 2 ms", verb);
	case VERB_SYSCALL:
	case VERB_GUEST:
		return !*text || read_duration(reading, text, true, &action->time, error);
	case VERB_SEND:
	case VERB_FORK:
	case VERB_THREAD:
		action->target_name = reading_keep(reading, text);
		return *text || fail(error, "'%s' needs the name of a task", verb);
	case VERB_PRCTL:
		return read_prctl(text, action, error);
	case VERB_SECCOMP:
		return read_seccomp(text, action, error);
	case VERB_EBPF:
		return read_size(text, &action->size, error);
	case VERB_OFFLINE:
	case VERB_ONLINE:
		return keyfile_integer("a CPU", text, MAX_CPUS - 1, &action->target, error);
	default:
		return !*text || fail(error, "'%s' takes nothing more; put a comma before '%.60s'",
				      verb, text);
	}
}

/* "[N x] VERB [ARGUMENT]" */
static bool read_action(struct reading *reading, char *text, GArray *actions, GError **error)
{
	struct action action = { .where = reading->where };
	uint32_t times = 1;
	guint word;

	if (g_ascii_isdigit(*text)) {
		char *by = text + strspn(text, "0123456789 ");

		if (*by != 'x')
			return fail(error,
				    "expected an action such as 'compute 1 ms' or '3 x "
				    "syscall', not '%.60s'",
				    text);
		*by = '\0';
		if (!read_count("the number before x", g_strchomp(text), MAX_TIMES, &times, error))
			return false;
		text = g_strchug(by + 1);
	}

	char *argument = cut_word(text);

	if (!choose("action", text, verb_words, &word, error))
		return false;
	action.verb = verbs[word];
	if (!read_argument(reading, text, argument, &action, error))
		return false;
	action.repeats = times - 1;
	g_array_append_val(actions, action);
	return true;
}

/* A semicolon starts a comment, which must not swallow actions unnoticed. */
static bool hides_action(const char *line)
{
	if (!strchr(line, ';'))
		return false;

	g_autofree char *words = g_strjoinv("|", (char **)verb_words);
	g_autofree char *pattern = g_strdup_printf("^[^;#]*; *(\\d+ *x *)?(%s)\\b", words);

	return g_regex_match_simple(pattern, line, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

/* Counts them before any is read, so that a script past the limit is refused at once. */
static bool count_actions(struct reading *reading, const char *text, GError **error)
{
	while (*(text += strspn(text, ", \t"))) {
		if (++reading->actions > MAX_ACTIONS)
			return fail(
				error,
				"a scenario lists at most %d actions; use 'N x ACTION', or repeat",
				MAX_ACTIONS);
		text += strcspn(text, ",");
	}
	return true;
}

bool read_script(struct reading *reading, const struct keyfile_entry *entry, GArray *actions,
		 GError **error)
{
	if (hides_action(entry->value))
		return fail(error, "put commas between actions, and # before a comment");
	if (!count_actions(reading, entry->bare, error))
		return false;

	g_autofree char *lower = g_ascii_strdown(entry->bare, -1);

	for (char *rest = lower, *item; (item = strsep(&rest, ","));)
		if (*g_strstrip(item) && !read_action(reading, item, actions, error))
			return false;
	return actions->len || fail(error, "expected actions, such as 'compute 1 ms, sleep 2 ms'");
}
