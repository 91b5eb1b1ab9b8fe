#include "sim/explain/lab/class_list.h"

#include <string.h>

#include "sim/base/csv.h"
#include "sim/base/keyfile.h"
#include "sim/base/text.h"
#include "sim/explain/lab/exercise.h"

enum {
	LONGEST_ID = 200, /* with ".txt", it must fit a file's name */
	TITLE_ROWS = 10,  /* that may stand above the header */
};

/* As text_squeezed() gives them, the likeliest first. Names count only where they stand alone. */
static const char *const id_headings[] = { "id",	"studentid", "idnumber", "studentnumber",
					   "studentno", "sisuserid", "userid",	 "username",
					   "login",	"netid",     NULL };
static const char *const lone_headings[] = { "ids",   "student",      "students", "name", "names",
					     "email", "emailaddress", "roster",	  NULL };

struct header {
	GPtrArray *rows;
	guint first_row; /* of students */
	guint column;
};

static guint filled_cells(char *const *row)
{
	guint count = 0;

	for (; *row; row++)
		count += **row != '\0';
	return count;
}

/* Looks in the first `rows` rows. */
static bool find_heading(struct header *header, const char *const *headings, guint rows)
{
	for (; *headings; headings++) {
		for (guint row = 0; row < MIN(header->rows->len, rows); row++) {
			char *const *cells = header->rows->pdata[row];

			for (guint column = 0; cells[column]; column++) {
				g_autofree char *squeezed = text_squeezed(cells[column]);

				if (!g_str_equal(squeezed, *headings) ||
				    (*cells[0] == '#' && !cells[1]))
					continue;
				*header = (struct header){ header->rows, row + 1, column };
				return true;
			}
		}
	}
	return false;
}

/* A list that was pasted from a chat may stand between fences of backquotes. */
static bool is_filled(char *const *row)
{
	return filled_cells(row) && **row != '#' && !g_str_has_prefix(*row, "```");
}

static guint first_filled_row(const GPtrArray *rows)
{
	guint row = 0;

	while (row < rows->len && !is_filled(rows->pdata[row]))
		row++;
	return row;
}

static bool has_one_column(const GPtrArray *rows)
{
	for (guint i = 0; i < rows->len; i++) {
		char *const *row = rows->pdata[i];

		if (*row && **row != '#' && filled_cells(row + 1))
			return false;
	}
	return true;
}

/* The separator is the one under which a header is found. */
static bool find_header(struct header *header, const char *text, const char *column, GError **error)
{
	g_autofree char *wanted = column ? text_squeezed(column) : NULL;
	const char *const *headings = column ? (const char *const[]){ wanted, NULL } : id_headings;
	bool is_plain = true;

	for (const char *separator = ",;\t"; *separator; separator++) {
		g_autoptr(GPtrArray) rows = header->rows = csv_read(text, *separator);

		if (has_one_column(rows))
			continue;
		is_plain = false;
		if (find_heading(header, headings, TITLE_ROWS))
			return g_ptr_array_ref(rows);
	}
	header->rows = csv_read(text, strchr(text, ';') ? ';' : ',');

	/* In a plain list, a word like a heading below the first line is somebody's id. */
	const guint top = column ? TITLE_ROWS : first_filled_row(header->rows) + 1;

	if (is_plain && (find_heading(header, headings, top) || !column)) {
		if (!header->first_row && !find_heading(header, lone_headings, top))
			*header = (struct header){ header->rows, 0, 0 };
		return true;
	}
	if (column)
		return fail(error, "no column is headed '%s'", column);
	return fail(error, "it has several columns, and none is headed like an id; name the one "
			   "that has the ids with --id-column");
}

static bool check_id(const char *id, GHashTable *seen, GError **error)
{
	g_autofree char *printable = text_printable(id);

	if (!g_str_equal(id, printable) || strpbrk(id, "/#;\"") || strchr(".'", *id) ||
	    strlen(id) > LONGEST_ID)
		return fail(error,
			    "the id '%.60s' cannot name a sheet; an id is short UTF-8 text without "
			    "/, #, ; or quotes, and starts with no dot",
			    id);
	if (g_regex_match_simple("^\\d[.,]\\d+e\\+\\d+$", id, G_REGEX_CASELESS, 0))
		return fail(error,
			    "the id '%s' is a number that a spreadsheet has rounded; export that "
			    "column as text",
			    id);
	return g_hash_table_add(seen, exercise_seed(id)) ||
	       fail(error, "the id '%s' is there twice", id);
}

/* An export that takes ids for numbers may write 1041 as 1041.0. */
static char *id_in(const char *cell)
{
	const bool has_point = g_regex_match_simple("^\\d+\\.0$", cell, 0, 0);

	return g_strndup(cell, strlen(cell) - (has_point ? strlen(".0") : 0));
}

static GStrv ids_under(const struct header *header, const char *path, remark_handler on_remark,
		       GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GStrvBuilder) ids = g_strv_builder_new();

	for (guint i = header->first_row; i < header->rows->len; i++) {
		char **row = header->rows->pdata[i];
		g_autofree char *id =
			id_in(header->column < g_strv_length(row) ? row[header->column] : "");

		if (!is_filled(row))
			continue;
		if (!*id || g_regex_match_simple("^(total|average)s?$", id, G_REGEX_CASELESS, 0)) {
			remark(on_remark, "Row %u of %s, '%s', has no id, and so gets no sheet.",
			       i + 1, path, *row);
			continue;
		}
		if (!check_id(id, seen, error)) {
			g_prefix_error(error, "row %u: ", i + 1);
			return NULL;
		}
		g_strv_builder_add(ids, id);
	}
	return g_hash_table_size(seen) || fail(error, "it lists no student")
		       ? g_strv_builder_end(ids)
		       : NULL;
}

GStrv class_list_read(const char *path, const char *column, remark_handler on_remark,
		      GError **error)
{
	g_autofree char *text = keyfile_text(path, error);
	struct header header = { 0 };

	if (!text)
		return NULL;

	GStrv ids = find_header(&header, text, column, error)
			    ? ids_under(&header, path, on_remark, error)
			    : NULL;

	if (!ids)
		g_prefix_error(error, "the roster %s: ", path);
	g_ptr_array_unref(header.rows);
	return ids;
}
