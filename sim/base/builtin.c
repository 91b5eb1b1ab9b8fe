#include "sim/base/builtin.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

const struct builtin_file *builtin_find(const struct builtin_file *files, const char *name)
{
	for (; files && files->name; files++)
		if (g_ascii_strcasecmp(files->name, name) == 0)
			return files;
	return NULL;
}

const char **builtin_names(const struct builtin_file *files)
{
	GPtrArray *names = g_ptr_array_new();

	for (; files->name; files++)
		g_ptr_array_add(names, (gpointer)files->name);
	g_ptr_array_add(names, NULL);
	return (const char **)g_ptr_array_free(names, FALSE);
}

static char *file_hash(const char *path)
{
	FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	guchar bytes[BUFSIZ];

	if (!file)
		return NULL;
	for (size_t size; (size = fread(bytes, 1, sizeof(bytes), file));)
		g_checksum_update(checksum, bytes, (gssize)size);

	const bool failed = ferror(file);

	fclose(file);
	return failed ? NULL : g_strdup(g_checksum_get_string(checksum));
}

char *builtin_or_file_hash(const struct builtin_file *files, const char *id)
{
	const struct builtin_file *file = builtin_find(files, id);

	return file ? g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)file->text,
						  file->size)
		    : file_hash(id);
}
