#include "sim/trace/infer/pattern.h"

#include <fnmatch.h>
#include <string.h>

static const struct {
	const char *prefix;
	const char *example;
	const char *needs;
	const char *remedy;
} kinds[PATTERN_PID + 1] = {
	[TRAIT_UID] = { "uid:", "uid:1000", "uid",
			"record with `ibpbsim record`, or with Perfetto's linux.process_stats" },
	[TRAIT_CGROUP] = { "cgroup:", "cgroup:/system.slice/*", "cgroup",
			   "record with `ibpbsim record` where cgroup2 is mounted, or with perf "
			   "record --all-cgroups" },
	[TRAIT_EXE] = { "exe:", "exe:/usr/bin/*", "executable",
			"record with `ibpbsim record`, or with perf record -a and "
			"sched:sched_process_exec" },
	[TRAIT_CMDLINE] = { "cmdline:", "cmdline:*--type=renderer*", "command line",
			    "record with `ibpbsim record --cmdlines`, or with Perfetto's "
			    "linux.process_stats" },
	[PATTERN_TREE] = { "tree:", "tree:1234", "parent",
			   "record with `ibpbsim record`, perf record -a or Perfetto's "
			   "linux.process_stats" },
	[PATTERN_SECCOMP] = { "seccomp:", "seccomp:", "seccomp mode",
			      "record with `ibpbsim record`" },
};

static bool read_number(const char *text, guint64 least, guint64 most, uint32_t *number)
{
	guint64 value = 0;
	const bool ok = g_ascii_string_to_unsigned(text, 10, least, most, &value, NULL);

	*number = (uint32_t)value;
	return ok;
}

static bool read_argument(struct pattern *pattern)
{
	if (pattern->kind == TRAIT_UID)
		return read_number(pattern->glob, 0, UINT32_MAX, &pattern->number);
	if (pattern->kind == PATTERN_TREE)
		return read_number(pattern->glob, 1, INT32_MAX, &pattern->number);
	return !*pattern->glob == (pattern->kind == PATTERN_SECCOMP);
}

bool pattern_parse(const char *text, struct pattern *pattern, GError **error)
{
	*pattern = (struct pattern){ text, .glob = text };
	for (; g_str_has_prefix(pattern->glob, "only:"); pattern->glob += strlen("only:"))
		pattern->only = true;
	for (; kinds[pattern->kind].prefix; pattern->kind++) {
		if (!g_str_has_prefix(pattern->glob, kinds[pattern->kind].prefix))
			continue;
		pattern->glob += strlen(kinds[pattern->kind].prefix);
		if (!read_argument(pattern))
			return fail(error, "the pattern '%s' should be like '%s'", text,
				    kinds[pattern->kind].example);
		if (pattern->kind == PATTERN_TREE && pattern->only)
			pattern->kind = PATTERN_PID;
		return true;
	}
	if (read_number(pattern->glob, 1, INT32_MAX, &pattern->number))
		pattern->kind = PATTERN_PID;
	return true;
}

/* A name or a path may itself hold what a glob gives meaning to. */
static bool glob_matches(const char *glob, const char *text)
{
	return g_str_equal(glob, text) || fnmatch(glob, text, 0) == 0;
}

static bool trait_matches(const struct pattern *pattern, const char *value)
{
	const char *slash = pattern->kind == TRAIT_EXE ? strrchr(value, '/') : NULL;

	if (pattern->kind == TRAIT_UID)
		return g_ascii_strtoull(value, NULL, 10) == pattern->number;
	return glob_matches(pattern->glob, value) ||
	       (slash && glob_matches(pattern->glob, slash + 1));
}

bool pattern_matches(const struct pattern *pattern, const struct task *thread,
		     const struct identity *identity, bool has_filter)
{
	switch (pattern->kind) {
	case PATTERN_TREE:
	case PATTERN_PID:
		return (int32_t)pattern->number == thread->tid ||
		       (int32_t)pattern->number == thread->process->pid;
	case PATTERN_SECCOMP:
		return has_filter;
	case PATTERN_NAME:
		/* The kernel keeps 15 bytes of a name. */
		return strncmp(pattern->glob, thread->name.text, NAME_SIZE - 1) == 0 ||
		       fnmatch(pattern->glob, thread->name.text, 0) == 0;
	default:
		return identity->traits[pattern->kind] &&
		       trait_matches(pattern, identity->traits[pattern->kind]);
	}
}

const char *pattern_needs(const struct pattern *pattern)
{
	return kinds[pattern->kind].needs;
}

const char *pattern_remedy(const struct pattern *pattern)
{
	return kinds[pattern->kind].remedy;
}
