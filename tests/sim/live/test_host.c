/* What record reads of a machine, from a made-up /proc and /sys. tests/guest records real ones. */
#include <elf.h>

#include "models/cmdline.h"
#include "sim/live/scrub.h"
#include "sim/live/sites.h"
#include "sim/live/snapshot.h"
#include "tests/support/command.h"

static void put_thread(int32_t pid, int32_t tid, const char *name, const char *lines)
{
	scratch_file(formatted("proc/%d/task/%d/status", pid, tid),
		     formatted("Name:\t%s\nTgid:\t%d\n%s", name, pid, lines));
}

#define USER "VmSize:\t 4 kB\n"
#define BRANCH(state) "SpeculationIndirectBranch:\tconditional " state "\n"

Test(host, a_snapshot_is_a_machine_file_that_makes_a_replay_exact)
{
	scratch_file("proc/sys/kernel/osrelease", "6.1.100\n");
	scratch_file("proc/cmdline", "token=secret retbleed=off quiet -- init-secret\n");
	scratch_file("proc/cpuinfo", "vendor_id\t: AuthenticAMD\n");
	scratch_file("sys/devices/system/cpu/vulnerabilities/spectre_v2",
		     "Mitigation: Retpolines; IBPB: conditional; STIBP: disabled\n");
	scratch_file("sys/devices/system/cpu/online", "0-3\n");
	for (uint32_t cpu = 0; cpu < 4; cpu++)
		scratch_file(formatted("sys/devices/system/cpu/cpu%u/topology/thread_siblings_list",
				       cpu),
			     cpu % 2 ? "1,3\n" : "0,2\n");
	put_thread(5, 5, "kworker", BRANCH("enabled"));
	put_thread(10, 10, "a;b #c\033", USER BRANCH("enabled"));
	put_thread(20, 20, "b", USER "Seccomp:\t2\n" BRANCH("enabled"));

	g_autoptr(GHashTable) before = tasks_list(scratch_path(""), false);

	put_thread(10, 11, "new", USER BRANCH("force disabled"));

	g_autoptr(GHashTable) after = tasks_list(scratch_path(""), false);
	g_autofree char *machine = snapshot_machine_file(
		&(struct snapshot){ scratch_path(""), cmdline_our_part, before, after,
				    .traced_prctl = true, .traced_seccomp = true });
	const struct run run = replay_text(trace_of("run 20; run 10; run 20; run 11; run 20"),
					   machine, "--policy recorded --policy seccomp");

	expect_part(machine, "\ncmdline=retbleed=off\n");
	expect_part(machine, "cores=0,2;1,3\n");
	expect_part(
		machine,
		"5=5;kernel;conditional enabled;kworker\n10=10;user;conditional enabled;a;b #c?\n");
	expect_part(machine, "unsettled=0\n");
	/* Only thread 11 has opted in, and nobody knows whether 20's filter has SPEC_ALLOW. */
	expect_column(run, "ibpb.total", "2 5");
	expect_column(run, "accuracy", "exact estimated");

	put_thread(20, 20, "b", USER "Seccomp:\t2\n" BRANCH("disabled"));

	g_autoptr(GHashTable) later = tasks_list(scratch_path(""), false);
	g_autofree char *unsettled = snapshot_machine_file(
		&(struct snapshot){ scratch_path(""), cmdline_our_part, after, .after = later });

	expect_part(unsettled, "unsettled=1\n");
}

static void note_line(void *lines, const char *line)
{
	g_string_append(lines, line);
}

Test(host, the_lookout_reports_what_is_new_and_command_lines_only_on_request)
{
	for (int with_cmdlines = 0; with_cmdlines < 2; with_cmdlines++) {
		const char *pid = with_cmdlines ? "8" : "7";
		struct lookout *lookout = lookout_new(scratch_path(""), with_cmdlines);
		g_autoptr(GString) lines = g_string_new(NULL);

		scratch_file(formatted("proc/%s/cgroup", pid), "1:cpu:/old\n0::/a:b\n");
		scratch_bytes(formatted("proc/%s/cmdline", pid), "web\0--key=x\ny\0", 14);
		lookout_sweep(lookout, note_line, lines);
		lookout_sweep(lookout, note_line, lines);
		cr_expect_str_eq(lines->str, with_cmdlines ? "ibpbsim: 8 cgroup=/a:b\n"
							     "ibpbsim: 8 cmdline=web --key=x y\n"
							   : "ibpbsim: 7 cgroup=/a:b\n");
		lookout_free(lookout);
	}
}

Test(host, barriers_are_found_in_the_kernels_text)
{
	static const char kallsyms[] = "0000000000001000 T _stext\n"
				       "0000000000001000 t cond_mitigation.part.0\n"
				       "0000000000001010 t ib_prctl_set\n"
				       "0000000000001020 t cond_mitigation_other\n"
				       "0000000000001030 T write_ibpb\n"
				       "0000000000001040 T _etext\n";
	struct {
		Elf64_Ehdr file;
		Elf64_Phdr part;
		uint8_t text[4][16];
	} core = {
		{ .e_machine = EM_X86_64, .e_phoff = sizeof(core.file), .e_phnum = 1 },
		{ PT_LOAD, .p_offset = sizeof(core.file) + sizeof(core.part), .p_vaddr = 0x1000,
		  .p_memsz = sizeof(core.text) },
		{
			/* A write to SPEC_CTRL, and then one to PRED_CMD. */
			{ 0xb9, 0x48, 0, 0, 0, 0x0f, 0x30, 0xb9, 0x49, 0, 0, 0, 0x0f, 0x30 },
			{ 0x90, 0xe8, 0x30 - 0x16, 0, 0, 0 }, /* call write_ibpb */
			{ 0xb9, 0x49, 0, 0, 0, 0x0f, 0x30 },
			{ 0xb9, 0x49, 0, 0, 0, 0x0f, 0x30 },
		},
	};
	const char *path = scratch_bytes("kcore", &core, sizeof(core));
	g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(struct site));
	g_autoptr(GError) error = NULL;

	cr_assert(sites_find(kallsyms, path, sites, NULL));
	cr_assert_eq(sites->len, 2);
	cr_expect_str_eq(g_array_index(sites, struct site, 0).event, "ibpb_switch");
	cr_expect_eq(g_array_index(sites, struct site, 0).offset, 12);
	cr_expect_str_eq(g_array_index(sites, struct site, 1).event, "ibpb_prctl");
	cr_expect_eq(g_array_index(sites, struct site, 1).offset, 0x11);

	cr_assert_not(sites_find("0000000000000000 T _stext\n", path, sites, &error));
	expect_part(error->message, "kptr_restrict");
}

Test(host, addresses_are_blanked_in_records_and_in_the_padding_that_a_filter_leaves)
{
	enum {
		PROBE = 700,
		OTHER = 701,
		ADDRESS = 0x5a5a5a5a,
		KEPT = 0x11111111,
	};
	/*
	 * A time and a length; then two records of 5 words, a long time step, and one that was
	 * filtered.
	 */
	uint32_t page[] = { 0,	     0,	   80,	    0,	   5, PROBE,   1,	ADDRESS,
			    ADDRESS, KEPT, 5,	    OTHER, 1, KEPT,    KEPT,	KEPT,
			    30,	     KEPT, 29 + 32, 20,	   1, ADDRESS, ADDRESS, ADDRESS };
	g_autoptr(GPtrArray) formats = g_ptr_array_new();
	uint32_t kept = 0;

	g_ptr_array_add(formats, "probes");
	g_ptr_array_add(formats,
			"name: p\nID: 700\nformat:\n"
			"\tfield:unsigned long __probe_ip;\toffset:8;\tsize:8;\tsigned:0;\n"
			"\tfield:u32 tip;\toffset:16;\tsize:4;\tsigned:0;\n");

	struct scrubber *scrubber =
		scrubber_new(formats, "\tfield: char data;\toffset:16;\tsize:4080;\n");

	scrub_page(scrubber, (uint8_t *)page, sizeof(page));
	scrubber_free(scrubber);
	for_each_case(word, page) {
		cr_expect_neq(*word, ADDRESS, "word %td", word - page);
		kept += *word == KEPT;
	}
	cr_expect_eq(kept, 5);
}
