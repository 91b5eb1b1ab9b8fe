#include "sim/study/store/entry.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "sim/base/quantity.h"
#include "sim/base/text.h"
#include "sim/core/domains.h"

const char *const input_role_names[] = {
	[INPUT_TRACE] = "trace",     [INPUT_MACHINE] = "machine", [INPUT_SCENARIO] = "scenario",
	[INPUT_PROFILE] = "profile", [INPUT_PLUGIN] = "plug-in",  NULL,
};

struct input_file {
	enum input_role role;
	char *name;
	char *sha256;
	const char *policy;
};

static void clear_input(gpointer data)
{
	g_free(((struct input_file *)data)->name);
	g_free(((struct input_file *)data)->sha256);
}

void entry_init(struct entry *entry, const char *kind, const char *version)
{
	*entry = (struct entry){ kind,
				 version,
				 .options = g_string_new(NULL),
				 .json = g_string_new(NULL),
				 .inputs = g_array_new(FALSE, FALSE, sizeof(struct input_file)),
				 .parameters = g_ptr_array_new_with_free_func(g_free),
				 .series = g_string_new(NULL) };
	g_array_set_clear_func(entry->inputs, clear_input);
}

void entry_clear(struct entry *entry)
{
	g_free(entry->command);
	g_string_free(entry->options, TRUE);
	g_string_free(entry->json, TRUE);
	g_array_unref(entry->inputs);
	g_ptr_array_unref(entry->parameters);
	g_string_free(entry->series, TRUE);
}

void entry_add_input(struct entry *entry, enum input_role role, const char *name, char *sha256)
{
	g_array_append_vals(entry->inputs,
			    &(struct input_file){ role, text_printable(name), sha256, NULL }, 1);
}

void entry_name_plugin(struct entry *entry, const char *policy)
{
	g_array_index(entry->inputs, struct input_file, entry->inputs->len - 1).policy = policy;
}

/* They are kept in order, so that the order of the options makes no other experiment. */
void entry_add_parameter(struct entry *entry, const char *name_and_value)
{
	g_autofree char *printable = text_printable(name_and_value);
	g_auto(GStrv) halves = g_strsplit(printable, "=", 2);
	char *text =
		g_strjoin("=", g_strstrip(halves[0]), halves[1] ? g_strstrip(halves[1]) : "", NULL);
	guint place = 0;

	while (place < entry->parameters->len && strcmp(entry->parameters->pdata[place], text) < 0)
		place++;
	g_ptr_array_insert(entry->parameters, (gint)place, text);
}

void entry_add_series(struct entry *entry, uint32_t line, const struct series *series, uint32_t row)
{
	for (uint32_t i = 0; i < series->bins; i++) {
		const struct series_bin bin = series_bin(series, i, row);

		g_string_append_printf(entry->series,
				       "%s[%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]",
				       entry->series->len ? "," : "", line, bin.start_ns,
				       bin.width_ns, bin.counts.ibpb, bin.counts.exposed_entries);
	}
}

/* Of the version, some text, and the inputs before a role. */
static char *digest_of(const struct entry *entry, const char *text, uint32_t roles)
{
	g_autoptr(GString) all = g_string_new(NULL);

	g_string_printf(all, "%s\n%s", entry->version, text);
	for (guint i = 0; i < entry->inputs->len; i++) {
		const struct input_file *input =
			&g_array_index(entry->inputs, struct input_file, i);
		/* What could not be hashed equals nothing else. */
		g_autofree char *unique = g_uuid_string_random();

		if (input->role < roles)
			g_string_append_printf(all, "\n%s", input->sha256 ? input->sha256 : unique);
	}
	return g_compute_checksum_for_string(G_CHECKSUM_SHA256, all->str, -1);
}

static struct table *add_run(struct store *store, const struct entry *entry, GError **error)
{
	const char *workload = g_array_index(entry->inputs, struct input_file, 0).name;
	g_autoptr(GString) settings = g_string_new(NULL);

	for (guint i = 0; i < entry->parameters->len; i++)
		g_string_append_printf(settings, "%s%s", i ? ", " : "",
				       (char *)entry->parameters->pdata[i]);

	g_autofree char *setup =
		g_strjoin("\n", entry->kind, workload, entry->options->str, settings->str, NULL);
	g_autofree char *experiment = digest_of(entry, setup, INPUT_PROFILE);
	g_autofree char *fingerprint = digest_of(entry, entry->command, UINT32_MAX);

	return store_query(
		store,
		"INSERT INTO runs VALUES (NULL, :kind, :workload, trim(:options), :settings,"
		" json_extract(:json, '$.seed'), json_extract(:json, '$.kernel'), :command, "
		":version,"
		" strftime('%Y-%m-%dT%H:%M:%fZ'),"
		" substr(:experiment, 1, 12) || '-' || (json_extract(:json, '$.kernel')), "
		":fingerprint) "
		"RETURNING run",
		BIND({ ":kind", entry->kind }, { ":workload", workload },
		     { ":options", entry->options->str }, { ":settings", settings->str },
		     { ":json", entry->json->str }, { ":command", entry->command },
		     { ":version", entry->version }, { ":experiment", experiment },
		     { ":fingerprint", fingerprint }),
		error);
}

/* NULL if the value is not one number. */
static const char *unit_of(const char *value, double *number)
{
	static const char *const no_unit[] = { "", NULL };
	struct range range = { 0 };
	bool in_cycles = false;
	guint unit;
	const char *name = NULL;

	if (quantity_read_clock(value, number, NULL))
		return "GHz";
	if (quantity_read(value, no_unit, &range, &unit, NULL))
		name = "";
	else if (quantity_read_time(value, &range, &in_cycles, NULL))
		name = in_cycles ? "cycles" : "ns";
	*number = range.low;
	return range.low == range.high ? name : NULL;
}

static bool add_parameter(struct store *store, const char *run, const char *text, GError **error)
{
	g_auto(GStrv) halves = g_strsplit(text, "=", 2);
	char digits[G_ASCII_DTOSTR_BUF_SIZE];
	double number = 0;
	const char *unit = unit_of(halves[1], &number);

	return store_execute(
		store, "INSERT INTO parameters VALUES (:run, :name, :value, :number, :unit)",
		BIND({ ":run", run }, { ":name", halves[0] }, { ":value", halves[1] },
		     { ":number", unit ? g_ascii_dtostr(digits, sizeof(digits), number) : NULL },
		     { ":unit", unit }),
		error);
}

enum {
	BREAKDOWN_COLUMNS = 10
};

struct named_line {
	const struct breakdown_line *line;
	enum split split;
	const char *previous;
	const char *name;
};

struct breakdown_rows {
	const struct known_shares *known;
	uint64_t run;
	GArray *lines; /* struct named_line, of every split */
};

/* Most names recur in many pairs. */
static const char *printable_name(GStringChunk *names, const char *bytes, uint32_t standing,
				  const struct entry *entry)
{
	g_autofree char *whole = name_with_standing(bytes, standing, entry->domains);
	g_autofree char *name = text_printable(whole);

	return g_string_chunk_insert_const(names, name);
}

static bool has_standing(const GPtrArray *lines)
{
	for (guint i = 0; i < lines->len; i++)
		if (((const struct breakdown_line *)lines->pdata[i])->key.standing)
			return true;
	return false;
}

static void name_lines(GArray *named, GStringChunk *names, const struct entry *entry,
		       enum split split)
{
	g_autoptr(GPtrArray) lines = breakdown_lines(entry->breakdowns[split]);
	const bool is_of_pairs = split == SPLIT_PAIR || split == SPLIT_STANDINGS;

	/* They would be the plain pairs over again. */
	if (split == SPLIT_STANDINGS && !has_standing(lines))
		return;

	for (guint i = 0; i < lines->len; i++) {
		const struct breakdown_line *line = lines->pdata[i];
		const char *name = line->key.is_other ? "(other)" : line->key.name.text;
		const struct named_line added = {
			line,
			split,
			is_of_pairs ? printable_name(names, line->key.from.text,
						     line->key.from_standing, entry)
				    : NULL,
			split == SPLIT_CPU ? NULL
					   : printable_name(names, name, line->key.standing, entry),
		};

		g_array_append_val(named, added);
	}
}

/* A policy's lines come together, as in the table's index, which then grows only at its end. */
static void fill_breakdown(const void *data, size_t index, struct value *values)
{
	const struct breakdown_rows *from = data;
	const struct known_shares *known = from->known;
	const size_t row = index / from->lines->len;
	const struct named_line *named =
		&g_array_index(from->lines, struct named_line, index % from->lines->len);
	const struct breakdown_line *line = named->line;
	const struct share *share = &line->shares[row];
	const struct value filled[BREAKDOWN_COLUMNS] = {
		{ true, .number = from->run },
		{ true, .number = row },
		{ .text = named->split == SPLIT_STANDINGS ? "labelled pair"
							  : split_names[named->split] },
		{ line->key.id != NO_ID, .number = (uint64_t)line->key.id },
		{ .text = named->previous },
		{ .text = named->name },
		{ true, .number = line->switches },
		{ known->ibpb >> row & 1, .number = share->ibpb },
		{ known->spec_ctrl_writes >> row & 1, .number = share->spec_ctrl_writes },
		{ known->exposed_entries >> row & 1, .number = share->exposed_entries },
	};

	memcpy(values, filled, sizeof(filled));
}

static bool add_breakdowns(struct store *store, const struct entry *entry, const char *run,
			   GError **error)
{
	g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(struct named_line));
	g_autoptr(GStringChunk) names = g_string_chunk_new(BUFSIZ);
	const struct breakdown_rows from = { &entry->known_shares, g_ascii_strtoull(run, NULL, 10),
					     lines };

	for (uint32_t split = 0; split < SPLIT_COUNT; split++)
		if (entry->breakdowns[split])
			name_lines(lines, names, entry, split);
	return store_insert(store,
			    &(struct new_rows){ "breakdowns", BREAKDOWN_COLUMNS,
						(size_t)lines->len * from.known->rows,
						fill_breakdown, &from },
			    error);
}

static bool add_all(struct store *store, const struct entry *entry, GError **error)
{
	g_autoptr(Table) added = add_run(store, entry, error);
	g_autofree char *series = g_strconcat("[", entry->series->str, "]", NULL);
	const char *run = added ? table_text(added, 0, "run") : NULL;
	bool ok = run != NULL;

	for (guint i = 0; ok && i < entry->inputs->len; i++) {
		const struct input_file *input =
			&g_array_index(entry->inputs, struct input_file, i);

		ok = store_execute(
			store, "INSERT INTO inputs VALUES (:run, :role, :name, :sha256, :policy)",
			BIND({ ":run", run }, { ":role", input_role_names[input->role] },
			     { ":name", input->name }, { ":sha256", input->sha256 },
			     { ":policy", input->policy }),
			error);
	}
	for (guint i = 0; ok && i < entry->parameters->len; i++)
		ok = add_parameter(store, run, entry->parameters->pdata[i], error);
	return ok && add_breakdowns(store, entry, run, error) &&
	       store_execute(
		       store, builtin_find(builtin_sql, "add")->text,
		       BIND({ ":run", run }, { ":json", entry->json->str }, { ":series", series }),
		       error);
}

bool entry_store(const struct entry *entry, struct store *store, GError **error)
{
	return store_begin(store, error) && store_end(store, add_all(store, entry, error), error);
}
