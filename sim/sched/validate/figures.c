#include "sim/sched/validate/figures.h"

#include <math.h>
#include <string.h>

#include "sim/base/keyfile.h"

const char *const basis_names[] = {
	[BASIS_INPUT] = "input",
	[BASIS_PREDICTED] = "predicted",
	[BASIS_FITTED] = "fitted",
	[BASIS_OUT_OF_MODEL] = "out of model",
	NULL,
};

struct loader {
	GPtrArray *figures;
	char *section;
};

static void free_figure(gpointer data)
{
	struct figure *figure = data;
	char *const texts[] = { figure->group, figure->name,	figure->source,
				figure->note,  figure->unit,	figure->tolerance,
				figure->run,   figure->against, figure->measure };

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		g_free(texts[i]);
	g_free(figure);
}

/* Group, source, unit and measure carry over from the figure before. */
static struct figure *figure_for(struct loader *loader, const char *section)
{
	GPtrArray *figures = loader->figures;
	struct figure *last = figures->len ? figures->pdata[figures->len - 1] : NULL;

	if (last && g_str_equal(section, loader->section))
		return last;

	struct figure *figure = g_new(struct figure, 1);

	*figure = (struct figure){ .basis = BASIS_OUT_OF_MODEL,
				   .published = NAN,
				   .simulated = NAN,
				   .group = g_strdup(last ? last->group : ""),
				   .source = g_strdup(last ? last->source : ""),
				   .unit = g_strdup(last ? last->unit : ""),
				   .measure = g_strdup(last ? last->measure : "") };
	g_free(loader->section);
	loader->section = g_strdup(section);
	g_ptr_array_add(figures, figure);
	return figure;
}

static bool read_number(const char *text, const char **rest, double *number)
{
	char *end;

	*number = g_ascii_strtod(text, &end);
	*rest = end;
	return end != text && isfinite(*number);
}

static bool read_entry(void *data, const struct keyfile_entry *entry, GError **error)
{
	static const char *const keys[] = { "group",   "name",	    "source",	 "note",
					    "unit",    "tolerance", "run",	 "against",
					    "measure", "basis",	    "published", NULL };
	struct figure *figure = figure_for(data, entry->section);
	char **const texts[] = { &figure->group, &figure->name,	   &figure->source,
				 &figure->note,	 &figure->unit,	   &figure->tolerance,
				 &figure->run,	 &figure->against, &figure->measure };
	const char *rest;
	guint key;
	guint basis;

	if (!choose("key", entry->key, keys, &key, error))
		return false;
	if (key < G_N_ELEMENTS(texts)) {
		g_free(*texts[key]);
		*texts[key] = g_strdup(entry->value);
		return true;
	}
	if (key > G_N_ELEMENTS(texts))
		return (read_number(entry->bare, &rest, &figure->published) && !*rest) ||
		       fail(error, "expected a number, not '%.60s'", entry->bare);
	if (!choose("basis", entry->bare, basis_names, &basis, error))
		return false;
	figure->basis = basis;
	return true;
}

/* "N%" of the published figure, "LOW to HIGH", or one exact number. */
static bool read_tolerance(struct figure *figure)
{
	const char *rest;
	double first;

	if (!read_number(figure->tolerance, &rest, &first))
		return false;
	figure->allowed = (struct range){ first, first };
	if (g_str_equal(rest, "%")) {
		const double margin = fabs(figure->published) * first / 100;

		figure->allowed =
			(struct range){ figure->published - margin, figure->published + margin };
		return !isnan(margin);
	}
	return !*rest ||
	       (g_str_has_prefix(rest, " to ") &&
		read_number(rest + strlen(" to "), &rest, &figure->allowed.high) && !*rest);
}

static bool complete(struct figure *figure, const char *id, GError **error)
{
	if (!figure->name || !*figure->source)
		return fail(error, "%s: every figure needs a name and a source", id);
	if (!figure->run != (figure->basis == BASIS_OUT_OF_MODEL))
		return fail(error, "%s: '%s' needs both a run and a basis, or is out of model", id,
			    figure->name);
	return !figure->tolerance || (figure->run && read_tolerance(figure)) ||
	       fail(error,
		    "%s: the tolerance of '%s' needs a run, and is 'LOW to HIGH', one number, or a "
		    "percentage of the published figure",
		    id, figure->name);
}

GPtrArray *figures_load(const char *id, const struct builtin_file *builtins, GError **error)
{
	g_autoptr(GPtrArray) figures = g_ptr_array_new_with_free_func(free_figure);
	struct loader loader = { figures, NULL };
	bool ok = keyfile_load("list of figures", id, builtins, read_entry, &loader, error);

	for (guint i = 0; ok && i < figures->len; i++)
		ok = complete(figures->pdata[i], id, error);
	g_free(loader.section);
	return ok ? g_steal_pointer(&figures) : NULL;
}

double figure_error(const struct figure *figure)
{
	return figure->published == 0 || figure->against
		       ? (double)NAN
		       : 100 * (figure->simulated - figure->published) / fabs(figure->published);
}

bool figure_holds(const struct figure *figure)
{
	return !figure->tolerance || (figure->simulated >= figure->allowed.low &&
				      figure->simulated <= figure->allowed.high);
}
