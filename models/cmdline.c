#include "models/cmdline.h"

#include <stdlib.h>
#include <string.h>

const char *find_option(const struct cmdline *cmdline, const char *name)
{
	const size_t length = strlen(name);
	const char *found = NULL;

	for (size_t i = 0; i < 2; i++) {
		const char *word = cmdline->parts[i];

		for (; *word; word += strcspn(word, " \t"), word += strspn(word, " \t"))
			if (strncmp(word, name, length) == 0 && strchr("= \t", word[length]))
				found = word + length;
	}
	return found;
}

bool option_is(const struct cmdline *cmdline, const char *name, const char *value)
{
	const char *found = find_option(cmdline, name);
	const size_t length = strlen(value);

	return found && *found == '=' && strncmp(found + 1, value, length) == 0 &&
	       strchr(" \t", found[1 + length]);
}

/* As a module's bool parameter is read. */
bool option_flag(const struct cmdline *cmdline, const char *name, bool otherwise)
{
	const char *found = find_option(cmdline, name);

	if (!found)
		return otherwise;
	return *found != '=' || (found[1] && strchr("1yY", found[1])) ||
	       option_is(cmdline, name, "on");
}

uint32_t option_number(const struct cmdline *cmdline, const char *name, uint32_t otherwise)
{
	const char *found = find_option(cmdline, name);

	if (!found || *found != '=' || found[1] < '0' || found[1] > '9')
		return otherwise;
	return (uint32_t)strtoul(found + 1, NULL, 10);
}
