#include "kernel-ref/review/walk.h"

#include <string.h>

#include "kernel-ref/review/machine/story.h"
#include "kernel-ref/review/review.h"
#include "sim/base/csv.h"
#include "sim/base/grid.h"
#include "sim/base/json.h"

struct walk {
	const struct processor *processor;
	char *cmdline;
	char *sequence;
	struct patchset series;
	struct workshop workshop;
	struct pair pair;
	GArray *story;
};

static const char *const side_names[SIDES] = { "before", "after" };

static GStrv breaches_of(ruleset broken)
{
	g_autoptr(GStrvBuilder) breaches = g_strv_builder_new();

	for (enum rule rule = 0; rule < RULES; rule++)
		if (broken & rule_bit(rule))
			g_strv_builder_add(breaches, rule_kinds[rule].breach);
	return g_strv_builder_end(breaches);
}

/* Without a patch, the two kernels are one. */
static enum side first_side(const struct walk *walk)
{
	return walk->series.patches->len ? BEFORE : AFTER;
}

static void write_claims(const struct walk *walk, GString *out)
{
	g_auto(GStrv) before = g_strsplit(walk->pair.started[BEFORE].sysfs, "\n", -1);
	g_auto(GStrv) after = g_strsplit(walk->pair.started[AFTER].sysfs, "\n", -1);

	for (guint i = 0; before[i] && after[i]; i++) {
		if (!g_str_equal(before[i], after[i])) {
			paragraph(out, "  before: ", "%s", before[i]);
			paragraph(out, "  after:  ", "%s", after[i]);
		} else if (g_str_has_prefix(after[i], "spectre_v2:") ||
			   g_str_has_prefix(after[i], "spec_store_bypass:")) {
			paragraph(out, "  ", "%s", after[i]);
		}
	}
}

static void write_table(const struct walk *walk, GString *out)
{
	paragraph(out, "", "Linux %s on %s, with %s. Its sysfs files say:",
		  walk->pair.testbeds[AFTER]->build->release, walk->processor->name,
		  walk->cmdline && *walk->cmdline ? walk->cmdline : "no boot options");
	write_claims(walk, out);
	paragraph(g_string_append_c(out, '\n'), "",
		  "The plain process A0 runs on CPU 0, and CPU 1 is idle.");
	for (guint i = 0; i < walk->story->len; i++) {
		const struct scene_told *scene = &g_array_index(walk->story, struct scene_told, i);
		g_autofree char *number = g_strdup_printf("%2u. ", i + 1);

		paragraph(out, number, "%s.", scene->sentence);
		for (enum side side = first_side(walk); side < SIDES; side++) {
			g_auto(GStrv) breaches = breaches_of(scene->broken[side]);

			paragraph(out,
				  first_side(walk) == AFTER ? "    "
				  : side == BEFORE	    ? "    before: "
							    : "    after:  ",
				  "%s", scene->deeds[side]);
			for (char **breach = breaches; *breach; breach++)
				paragraph(out, "            ! ", "%s.", *breach);
		}
	}
}

static void write_json(const struct walk *walk, GString *out)
{
	struct json json = { .out = out };

	json_open_object(&json, NULL);
	json_string(&json, "cpu", walk->processor->name);
	json_string(&json, "boot", walk->cmdline);
	json_open_array(&json, "steps");
	for (guint i = 0; i < walk->story->len; i++) {
		const struct scene_told *scene = &g_array_index(walk->story, struct scene_told, i);

		json_open_object(&json, NULL);
		json_string(&json, "step", scene->step);
		json_string(&json, "text", scene->sentence);
		for (enum side side = 0; side < SIDES; side++) {
			g_auto(GStrv) breaches = breaches_of(scene->broken[side]);

			json_open_object(&json, side_names[side]);
			json_string(&json, "does", scene->deeds[side]);
			json_strings(&json, "breaks", breaches);
			json_close_object(&json);
		}
		json_close_object(&json);
	}
	json_close_array(&json);
	json_close_object(&json);
}

static void write_csv(const struct walk *walk, GString *out)
{
	g_string_append(out, "step,text,kernel,does,breaks\n");
	for (guint i = 0; i < walk->story->len; i++) {
		const struct scene_told *scene = &g_array_index(walk->story, struct scene_told, i);

		for (enum side side = first_side(walk); side < SIDES; side++) {
			g_auto(GStrv) breaches = breaches_of(scene->broken[side]);
			g_autofree char *joined = g_strjoinv(". ", breaches);
			const char *const fields[] = { scene->step, scene->sentence,
						       side_names[side], scene->deeds[side],
						       joined };

			for (size_t j = 0; j < G_N_ELEMENTS(fields); j++)
				csv_text(out, fields[j]);
			csv_end_line(out);
		}
	}
}

/* The last operand is the sequence, and those before it are patches. */
static bool read_operands(struct walk *walk, const struct request *request, GError **error)
{
	const char *last = last_word(request->operands);

	if (!last || g_file_test(last, G_FILE_TEST_IS_REGULAR) || names_range(last))
		return fail(error, "explain --tree takes any patches, and then a sequence such as "
				   "'fork, >B0, DISABLE'");
	if (request->trace || request->policies || request->kernel || request->threat ||
	    request_has_window(request) || request_describes_trace(request))
		return fail(error, "explain --tree runs a sequence on real code, so it takes no "
				   "trace, policy or model");

	g_autoptr(GArray) acts = acts_parse(last, error);
	g_auto(GStrv) patches = g_strdupv((GStrv)request->operands);

	g_clear_pointer(&patches[word_count(request->operands) - 1], g_free);
	walk->sequence = g_strdup(last);
	walk->processor = !acts		      ? NULL
			  : request->profiles ? processor_named(last_word(request->profiles), error)
					      : processors;
	return walk->processor && read_boot_options(request, &walk->cmdline, error) &&
	       patchset_read(&walk->series, request->tree, (const char *const *)patches, error);
}

static bool take(struct walk *walk, struct testbed *testbeds[SIDES], const struct request *request,
		 GError **error)
{
	const struct kernel_build *before =
		build_before(&walk->workshop, request, &walk->series, error);
	const struct kernel_build *after =
		build_after(&walk->workshop, before, walk->series.patches, error);

	if (!after || !(testbeds[BEFORE] = testbed_new(before, error)) ||
	    !(testbeds[AFTER] = testbed_new(after, error)))
		return false;
	pair_open(&walk->pair, testbeds[BEFORE], testbeds[AFTER]);
	walk->story = story_of(&walk->pair, walk->processor, walk->cmdline ? walk->cmdline : "",
			       walk->sequence, error);
	pair_close(&walk->pair);
	for (uint32_t topic = REF_TOPIC_BOOT; walk->story && topic <= TOPIC_STORY;
	     topic += TOPIC_STORY) {
		g_autofree char *troubles = testbed_troubles(testbeds[AFTER], topic);

		if (troubles)
			remark(request->on_remark, "these steps may be wrong: %s", troubles);
	}
	return walk->story != NULL;
}

bool perform_walk(const struct request *request, enum format format, GString *out, GError **error)
{
	g_autofree struct walk *walk = g_new0(struct walk, 1);
	struct testbed *testbeds[SIDES] = { NULL };
	const bool ok = read_operands(walk, request, error) && take(walk, testbeds, request, error);

	if (ok)
		(format == FORMAT_JSON	? write_json
		 : format == FORMAT_CSV ? write_csv
					: write_table)(walk, out);
	for (enum side side = 0; side < SIDES; side++)
		testbed_free(testbeds[side]);
	g_clear_pointer(&walk->story, g_array_unref);
	workshop_close(&walk->workshop);
	patchset_clear(&walk->series);
	g_free(walk->sequence);
	g_free(walk->cmdline);
	return ok;
}
