/*
 * A domain is a set of processes that trust each other. Steps and policies know it by its number.
 * This keeps the names that users give them, in an array of strings where number 1 comes first.
 */
#pragma once

#include "sim/base/error.h"
#include "sim/core/roles.h"

enum {
	MAX_DOMAINS = 4096
};

GPtrArray *domains_new(void);

/* Finds the domain of that name, or adds it. */
bool domain_named(GPtrArray *domains, const char *name, ibpb_domain *domain, GError **error);

/* The same for the option NAME=PATTERN. `pattern` then points into `text`. */
bool domain_from_option(GPtrArray *domains, const char *text, ibpb_domain *domain,
			const char **pattern, GError **error);

/* NULL for IBPB_DOMAIN_NONE. */
static inline const char *domain_name(const GPtrArray *domains, ibpb_domain domain)
{
	return domain ? domains->pdata[domain - 1] : NULL;
}

/* What tells a task from others of its name in a figure: its domain, or else its role. */
static inline uint32_t standing_of(const struct task *task)
{
	return task->domain ? ROLE_COUNT + task->domain : role_of(task->intent);
}

/* Such as "chromium (sandbox)". */
char *name_with_standing(const char *name, uint32_t standing, const GPtrArray *domains);
