#include "sim/base/spelling.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

enum {
	LONGEST = 40
};

static bool same(char one, char other)
{
	return g_ascii_tolower(one) == g_ascii_tolower(other);
}

size_t spelling_edits(const char *one, const char *other)
{
	const size_t rows = strlen(one);
	const size_t columns = strlen(other);
	size_t edits[LONGEST + 1][LONGEST + 1] = { { 0 } };

	if (rows > LONGEST || columns > LONGEST)
		return LONGEST;
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			size_t least = i + j;

			if (i && j)
				least = MIN(MIN(edits[i - 1][j], edits[i][j - 1]) + 1,
					    edits[i - 1][j - 1] + !same(one[i - 1], other[j - 1]));
			if (i > 1 && j > 1 && same(one[i - 1], other[j - 2]) &&
			    same(one[i - 2], other[j - 1]))
				least = MIN(least, edits[i - 2][j - 2] + 1);
			edits[i][j] = least;
		}
	}
	return edits[rows][columns];
}

char *spelling_hint(const char *word, const char *const *names)
{
	const size_t length = strlen(word);
	const size_t most = MIN((length + 1) / 3, 4);
	const char *nearest = NULL;
	size_t least = most + 1;

	for (; *names; names++) {
		/* The start of a name, such as "rfc", is as near as is allowed. */
		const bool is_start = length > 2 && g_ascii_strncasecmp(word, *names, length) == 0;
		const size_t edits = MIN(spelling_edits(word, *names), is_start ? most : LONGEST);

		if (edits < least) {
			least = edits;
			nearest = *names;
		}
	}
	return nearest ? g_strdup_printf(" (did you mean '%s'?)", nearest) : g_strdup("");
}
