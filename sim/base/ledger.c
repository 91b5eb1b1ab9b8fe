#include "sim/base/ledger.h"

#include <glib/gstdio.h>
#include <stdlib.h>

G_LOCK_DEFINE_STATIC(ledger);
static GHashTable *hashes; /* by path; NULL for a file that is not read whole */

/* Takes the hash. */
static void add(const char *path, char *sha256)
{
	G_LOCK(ledger);
	if (!hashes)
		hashes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	if (sha256 || !g_hash_table_contains(hashes, path))
		g_hash_table_insert(hashes, g_strdup(path), sha256);
	G_UNLOCK(ledger);
}

void ledger_add(const char *path)
{
	add(path, NULL);
}

void ledger_add_content(const char *path, const void *bytes, size_t size)
{
	add(path, g_compute_checksum_for_data(G_CHECKSUM_SHA256, bytes, size));
}

const char *ledger_hash(const char *path)
{
	G_LOCK(ledger);

	const char *sha256 = hashes ? g_hash_table_lookup(hashes, path) : NULL;

	G_UNLOCK(ledger);
	return sha256;
}

const char *ledger_find(const char *path)
{
	G_LOCK(ledger);

	g_autoptr(GList) inputs = hashes ? g_hash_table_get_keys(hashes) : NULL;

	G_UNLOCK(ledger);
	for (const GList *input = inputs; input; input = input->next)
		if (is_same_file(path, input->data))
			return input->data;
	return NULL;
}

/* realpath() alone gives up at a link to a file that is still to be made. */
char *path_resolve(const char *path)
{
	enum {
		MOST_LINKS = 40 /* as in Linux */
	};
	g_autofree char *target = g_strdup(path);

	for (int links = 0;; links++) {
		g_autofree char *given_folder = g_path_get_dirname(target);
		g_autofree char *folder = realpath(given_folder, NULL);
		g_autofree char *name = g_path_get_basename(target);
		g_autofree char *link = g_file_read_link(target, NULL);

		if (!folder)
			return g_canonicalize_filename(target, NULL);
		if (!link || links == MOST_LINKS)
			return g_build_filename(folder, name, NULL);
		g_free(target);
		target = g_build_filename(g_path_is_absolute(link) ? "/" : folder, link, NULL);
	}
}

bool is_same_file(const char *path, const char *other_path)
{
	GStatBuf one;
	GStatBuf other;

	if (g_stat(path, &one) == 0)
		return S_ISREG(one.st_mode) && g_stat(other_path, &other) == 0 &&
		       one.st_dev == other.st_dev && one.st_ino == other.st_ino;

	g_autofree char *place = path_resolve(path);
	g_autofree char *other_place = path_resolve(other_path);

	return g_str_equal(place, other_place);
}
