/*
 * gen_trace FORMAT SWITCHES CPUS TASKS SEED [churn]: writes a random schedule to standard output,
 * the same one in every format. With churn, tasks end and new ones take their names.
 *
 * Standard error gets "switches=N always=M". M is the number of barriers that spectre_v2_user=on
 * needs, counted without the simulator so that it can be held against it.
 */
#include <stdio.h>
#include <string.h>

#include "tools/bench/gen/output.h"
#include "tools/bench/gen/writers.h"

/* These keep names within COMM_SIZE, and pids below the kernel's limit without any reuse. */
enum {
	MAX_SWITCHES = 100000000,
	MAX_CPUS = 8192,
	MAX_TASKS = 1000000,
};

struct format {
	const char *name;
	struct totals (*write)(const struct plan *plan);
};

static const struct format formats[] = {
	{ .name = "ftrace", .write = write_ftrace },
	{ .name = "dat", .write = write_dat },
	{ .name = "perf", .write = write_perf },
	{ .name = "perf-pipe", .write = write_perf_pipe },
	{ .name = "perf-one-round", .write = write_perf_one_round },
	{ .name = "perfetto", .write = write_perfetto },
	{ .name = "perfetto-plain", .write = write_perfetto_plain },
};

static const struct format *find_format(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (strcmp(formats[i].name, name) == 0)
			return &formats[i];
	return NULL;
}

static bool parse_number(const char *text, uint32_t min, uint32_t max, uint32_t *number)
{
	guint64 value;

	if (!g_ascii_string_to_unsigned(text, 10, min, max, &value, NULL))
		return false;
	*number = (uint32_t)value;
	return true;
}

static bool parse_plan(int count, char *const *words, struct plan *plan)
{
	plan->churn = count == 5 && strcmp(words[4], "churn") == 0;
	return (count == 4 || plan->churn) &&
	       parse_number(words[0], 1, MAX_SWITCHES, &plan->switches) &&
	       parse_number(words[1], 1, MAX_CPUS, &plan->cpus) &&
	       parse_number(words[2], 1, MAX_TASKS, &plan->apps) &&
	       parse_number(words[3], 0, UINT32_MAX, &plan->seed);
}

static void print_usage(void)
{
	fputs("usage: gen_trace FORMAT SWITCHES CPUS TASKS SEED [churn] > FILE\nFORMAT:", stderr);
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		fprintf(stderr, " %s", formats[i].name);
	fprintf(stderr, "\nSWITCHES: 1 to %d; CPUS: 1 to %d; TASKS: 1 to %d; SEED: 0 to %u\n",
		MAX_SWITCHES, MAX_CPUS, MAX_TASKS, UINT32_MAX);
}

int main(int argc, char **argv)
{
	const struct format *format = argc > 1 ? find_format(argv[1]) : NULL;
	struct plan plan;

	if (!format || !parse_plan(argc - 2, argv + 2, &plan)) {
		print_usage();
		return 2;
	}

	const struct totals totals = format->write(&plan);

	output_finish();
	fprintf(stderr, "switches=%u always=%u\n", totals.switches, totals.user_changes);
	return 0;
}
