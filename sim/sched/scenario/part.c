/* Reads the keys of a [task NAME] section. */
#include <fnmatch.h>
#include <string.h>

#include "sim/machine/profile.h"
#include "sim/sched/scenario/reading.h"

static bool check_name(const char *name, GError **error)
{
	if (!*name || strlen(name) >= NAME_SIZE || strpbrk(name, " ,;#"))
		return fail(error,
			    "a task is named as in [task NAME], in 1 to %d bytes without a space, "
			    "comma, semicolon or #",
			    NAME_SIZE - 1);
	return (!g_str_equal(name, "next") && !g_str_equal(name, "machine") &&
		!g_str_equal(name, "scenario")) ||
	       fail(error, "'%s' has another meaning, so it cannot name a task", name);
}

struct draft_part *add_part(struct scenario *scenario, const char *where)
{
	struct draft_part *draft = g_new0(struct draft_part, 1);

	draft->index = scenario->parts->len;
	draft->loop = g_array_new(FALSE, FALSE, sizeof(struct action));
	draft->part = (struct part){ .where = where,
				     .count = 1,
				     .process = draft->index,
				     .guest_spec_ctrl = GUEST_AS_HOST,
				     .actions = g_array_new(FALSE, FALSE, sizeof(struct action)),
				     .links_out = g_array_new(FALSE, FALSE, sizeof(struct link)),
				     .links_in = g_array_new(FALSE, FALSE, sizeof(struct link)) };
	g_ptr_array_add(scenario->parts, draft);
	return draft;
}

struct draft_part *declare_part(struct reading *reading, const char *name, GError **error)
{
	struct draft_part *draft = g_hash_table_lookup(reading->scenario->parts_by_name, name);

	if (draft || !check_name(name, error))
		return draft;
	if (reading->scenario->parts->len == MAX_PARTS) {
		fail(error, "a scenario has at most %d [task] sections; use count", MAX_PARTS);
		return NULL;
	}
	draft = add_part(reading->scenario, reading->where);
	g_strlcpy(draft->part.name.text, name, NAME_SIZE);
	g_hash_table_insert(reading->scenario->parts_by_name, draft->part.name.text, draft);
	return draft;
}

void part_free(gpointer part)
{
	struct draft_part *draft = part;

	g_array_unref(draft->loop);
	g_array_unref(draft->part.actions);
	g_array_unref(draft->part.links_out);
	g_array_unref(draft->part.links_in);
	g_clear_pointer(&draft->part.cpus, g_array_unref);
	g_free(draft);
}

/* "0-3,8", "each", or "each 0-3" */
static bool read_cpus(struct reading *reading, struct part *part, const char *text, GError **error)
{
	part->one_each = g_ascii_strncasecmp(text, "each", strlen("each")) == 0;
	if (part->one_each && !text[strlen("each")])
		return true;

	g_auto(GStrv) ranges = g_strsplit(part->one_each ? text + strlen("each") : text, ",", -1);
	uint32_t low = 0;
	uint32_t high = 0;

	part->cpus = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	for (char **range = ranges; *range; range++) {
		if (!keyfile_cpu_range(*range, MAX_CPUS - 1, &low, &high, error))
			return false;
		reading->cpus_listed += high - low + 1;
		if (reading->cpus_listed > MAX_PARTS_TIMES_CPUS)
			return fail(error, "the tasks together may list at most %d CPUs",
				    MAX_PARTS_TIMES_CPUS);
		for (; low <= high; low++)
			g_array_append_val(part->cpus, low);
	}
	part->one_each |= part->cpus->len == 1;
	return part->cpus->len || fail(error, "expected CPUs, such as 0-3,8");
}

static bool read_guest_value(struct part *part, const char *text, GError **error)
{
	static const char *const words[] = { "0", "1", "2", "3", "4", "5", "6", "7", "host", NULL };
	guint word;

	if (!choose("value of SPEC_CTRL", text, words, &word, error))
		return false;
	part->guest_spec_ctrl = words[word + 1] ? word : GUEST_AS_HOST;
	return true;
}

static bool read_role(struct part *part, const char *text, GError **error)
{
	guint role;

	if (!choose("role", text, role_names, &role, error))
		return false;
	part->role = role;
	return true;
}

static bool read_slowdown(const char *text, double *slowdown, GError **error)
{
	struct range factor = { 0 };

	if (!factor_read(text, &factor, error))
		return false;
	*slowdown = factor.low;
	return factor.low == factor.high ||
	       fail(error, "this takes one factor, not the range '%s'", text);
}

bool read_part_entry(struct reading *reading, const char *name, const struct keyfile_entry *entry,
		     GError **error)
{
	enum {
		DO,
		LOOP,
		REPEAT,
		PERIOD,
		DEADLINE,
		CPUS,
		PRIORITY,
		BATCH,
		POOL,
		MESSAGES,
		WARMUP,
		BRANCH_SITES,
		STIBP_SLOWDOWN,
		SSBD_SLOWDOWN,
		GUEST_SPEC_CTRL,
		DOMAIN,
		COUNT,
		START,
		ROLE,
		PROCESS,
		KERNEL
	};
	static const char *const keys[] = { "do",
					    "loop",
					    "repeat",
					    "period",
					    "deadline",
					    "cpus",
					    "priority",
					    "batch",
					    "pool",
					    "messages",
					    "warmup",
					    "branch_sites",
					    "stibp_slowdown",
					    "ssbd_slowdown",
					    "guest_spec_ctrl",
					    "domain",
					    "count",
					    "start",
					    "role",
					    "process",
					    "kernel",
					    NULL };
	struct draft_part *draft = declare_part(reading, name, error);
	const char *text = entry->bare;
	guint key;

	if (!draft || !choose("key", entry->key, keys, &key, error))
		return false;

	struct part *part = &draft->part;

	draft->needs_start |= key > COUNT;
	switch (key) {
	case DO:
		return read_script(reading, entry, part->actions, error);
	case LOOP:
		return read_script(reading, entry, draft->loop, error);
	case REPEAT:
		return read_count(entry->key, text, UINT32_MAX, &part->repeat, error);
	case PERIOD:
		return read_positive_time(reading, text, &part->period, error);
	case DEADLINE:
		return read_positive_time(reading, text, &part->deadline, error);
	case CPUS:
		draft->cpus_where = reading->where;
		return read_cpus(reading, part, text, error);
	case PRIORITY:
		return keyfile_integer(entry->key, text, MAX_PRIORITY, &part->priority, error);
	case BATCH:
		return keyfile_boolean(text, &part->batch, error);
	case POOL:
		return keyfile_boolean(text, &part->pool, error);
	case MESSAGES:
		return keyfile_integer(entry->key, text, UINT32_MAX, &part->messages, error);
	case WARMUP:
		part->has_warmup = true;
		return read_duration(reading, text, true, &part->warmup, error);
	case BRANCH_SITES:
		part->has_branch_sites = true;
		return keyfile_integer(entry->key, text, UINT32_MAX, &part->branch_sites, error);
	case STIBP_SLOWDOWN:
		return read_slowdown(text, &part->stibp_slowdown, error);
	case SSBD_SLOWDOWN:
		return read_slowdown(text, &part->ssbd_slowdown, error);
	case GUEST_SPEC_CTRL:
		return read_guest_value(part, text, error);
	case DOMAIN:
		return domain_named(reading->scenario->domains, text, &part->domain, error);
	case COUNT:
		draft->has_count = true;
		return keyfile_integer(entry->key, text, MAX_TASKS, &part->count, error);
	case START:
		return read_duration(reading, text, true, &part->start, error);
	case ROLE:
		return read_role(part, text, error);
	case PROCESS:
		draft->process = (struct setting){ reading_keep(reading, text), reading->where };
		return true;
	default:
		return keyfile_boolean(text, &part->kernel, error);
	}
}

bool scenario_add_domain(struct scenario *scenario, const char *option, GError **error)
{
	ibpb_domain domain = IBPB_DOMAIN_NONE;
	const char *glob = NULL;
	bool found = false;

	if (!domain_from_option(scenario->domains, option, &domain, &glob, error))
		return false;
	for (guint i = 0; i < scenario->parts->len; i++) {
		struct part *part = &draft_at(scenario, i)->part;

		if (part->kernel || fnmatch(glob, part->name.text, 0) != 0)
			continue;
		part->domain = domain;
		found = true;
	}
	return found ||
	       fail(error,
		    "--domain '%s' matches no user task; in a scenario, a pattern is a glob "
		    "for the names in [task NAME]",
		    option);
}
