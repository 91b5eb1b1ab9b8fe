#include "sim/core/domains.h"

#include <string.h>

GPtrArray *domains_new(void)
{
	return g_ptr_array_new_with_free_func(g_free);
}

bool domain_named(GPtrArray *domains, const char *name, ibpb_domain *domain, GError **error)
{
	guint index = domains->len;

	if (!*name)
		return fail(error, "a domain needs a name");
	if (!g_ptr_array_find_with_equal_func(domains, name, g_str_equal, &index))
		g_ptr_array_add(domains, g_strdup(name));
	*domain = index + 1;
	return *domain <= MAX_DOMAINS ||
	       fail(error, "there can be at most %d domains", MAX_DOMAINS);
}

/* A pattern may have an '=' of its own, so a name with a ':' is one that was left out. */
bool domain_from_option(GPtrArray *domains, const char *text, ibpb_domain *domain,
			const char **pattern, GError **error)
{
	const size_t length = strcspn(text, "=:");
	g_autofree char *name = g_strstrip(g_strndup(text, length));

	if (text[length] != '=' || !*name || !text[length + 1])
		return fail(error,
			    "--domain takes NAME=PATTERN, as in 'web=cgroup:/web/*'; not '%s'",
			    text);
	*pattern = text + length + 1;
	return domain_named(domains, name, domain, error);
}

char *name_with_standing(const char *name, uint32_t standing, const GPtrArray *domains)
{
	if (standing == ROLE_PLAIN)
		return g_strdup(name);
	return g_strdup_printf("%s (%s)", name,
			       standing < ROLE_COUNT ? role_names[standing]
						     : domain_name(domains, standing - ROLE_COUNT));
}
