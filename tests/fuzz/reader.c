/*
 * A libFuzzer target for one family of readers, and all that follows them up to the report.
 * Each input starts with FUZZ_MAGIC, whatever it had there, so that it stays with that family.
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sim/sched/traced/workload.h"
#include "sim/setup/rows.h"
#include "sim/trace/adopt.h"
#include "sim/trace/infer/labels.h"
#include "sim/trace/replay/inspect_report.h"
#include "sim/trace/replay/replay_report.h"
#include "sim/trace/source.h"

/* Perfetto has no magic. tests/fuzz/run puts this packet before each seed. */
#define FIRST_PACKET "\n\002P\001"

#ifndef FUZZ_MAGIC
#define FUZZ_MAGIC ""
#endif

static void replay_and_report(struct reader *reader, bool as_workload)
{
	static const struct hardware hardware = { .intel = true,
						  .ibpb = true,
						  .stibp = true,
						  .ibrs = true,
						  .smt = true,
						  .vmscape = true,
						  .idle_table = IDLE_TABLE_SKYLAKE };
	static const struct ibpb_policy *const policies[INSPECTED_ROWS] = {
		&policy_on, &policy_prctl, &policy_seccomp, &policy_rfc_v2
	};
	g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(struct label));
	g_autoptr(GPtrArray) nothing = g_ptr_array_new();
	g_autoptr(GString) out = g_string_new(NULL);
	const char *inside = reader_facts(reader)->machine;
	struct machine *machine = inside ? machine_read("input", inside, NULL) : machine_new();

	if (!machine)
		return;

	const struct platform platform = { kernel_versions + 2, hardware, .cmdline = { { 0 } } };
	struct row rows[INSPECTED_ROWS];
	struct replay_request request = { "input",
					  reader,
					  .machine = machine,
					  .kernel_version = platform.version->name,
					  .rows = rows,
					  .row_count = INSPECTED_ROWS,
					  .labels = labels,
					  .splits = { [SPLIT_PROCESS] = true, [SPLIT_PAIR] = true },
					  .with_roster = true,
					  .profiles = nothing,
					  .remarks = nothing };

	machine_adopt(machine, reader_facts(reader));
	for (uint32_t row = 0; row < INSPECTED_ROWS; row++)
		rows[row] = (struct row){
			(char *)policies[row]->name, .is_recorded = row == INSPECTED_PRCTL,
			.kernel = platform_boot(&platform, policies[row], "spectre_v2=ibrs")
		};

	struct workload *workload = workload_new();

	/* An import keeps accounts of its own for the processes. */
	if (as_workload)
		request.with_roster = request.splits[SPLIT_PROCESS] = request.splits[SPLIT_PAIR] =
			false;

	struct replay *replay = as_workload ? workload_import(workload, &request, NULL)
					    : replay_run(&request, NULL);

	if (replay && !as_workload) {
		replay_report_table(replay, out);
		inspect_report_json(replay, out);
		g_assert(g_utf8_validate(out->str, (gssize)out->len, NULL) &&
			 !strchr(out->str, '\033'));
	}
	replay_free(replay);
	workload_free(workload);
	machine_free(machine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const int fd = memfd_create("trace", 0);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	const bool written = write(fd, data, size) == (ssize_t)size &&
			     pwrite(fd, FUZZ_MAGIC, strlen(FUZZ_MAGIC), 0) >= 0;

	g_assert(written);

	struct reader *reader = reader_open(&(struct origin){ .path = path }, NULL);

	if (reader)
		replay_and_report(reader, size % 4 == 0);
	reader_close(reader);
	close(fd);
	return 0;
}
