/* Machines as people paste them. */
#include "tests/support/command.h"

/* A Skylake server. Its 20 system calls write SPEC_CTRL twice each, as long as it uses IBRS. */
#define TRACE "tests/sim/machine/cases/syscalls.txt"

static const char lscpu[] =
	"Architecture:            x86_64\n"
	"  CPU op-mode(s):        32-bit, 64-bit\n"
	"Vendor ID:               GenuineIntel\n"
	"  Model name:            Intel(R) Xeon(R) Silver 4114 CPU @ 2.20GHz\n"
	"    CPU family:          6\n"
	"    Model:               85\n"
	"    Thread(s) per core:  2\n"
	"    Flags:               fpu vme de pse pti ssbd mba ibrs ibpb stibp md_clear\n"
	"Vulnerabilities:         \n"
	"  Itlb multihit:         KVM: Mitigation: VMX disabled\n"
	"  Mds:                   Mitigation; Clear CPU buffers; SMT vulnerable\n"
	"  Meltdown:              Mitigation; PTI\n"
	"  Retbleed:              Mitigation; IBRS\n"
	"  Spec store bypass:     Mitigation; Speculative Store Bypass disabled via prctl\n"
	"  Spectre v1:            Mitigation; usercopy/swapgs barriers and __user pointer "
	"sanitization\n"
	"  Spectre v2:            Mitigation; IBRS; IBPB always-on; STIBP forced; RSB filling; "
	"PBRSB-eIBRS Not affected; BHI Not affected\n";

static struct run replay_on(const char *machine, const char *options)
{
	return ibpbsim("replay " TRACE " --machine %s --format json %s",
		       scratch_file("pasted", machine), options);
}

Test(paste, lscpu_reads_the_same_however_it_was_wrapped_quoted_or_translated)
{
	static const char *const changes[][2] = {
		{ "x86_64", "\\0" },
		{ "\n", "\r\n" },
		{ "^", "> " },
		{ "^ +", "" },
		{ " ", "\xc2\xa0" },
		{ "^  (Spec|Ret|M[de])", "Vulnerability \\1" },
		{ "^  (Spec[^:]*):", "Vuln\xc3\xa9rabilit\xc3\xa9 \\1\xc2\xa0:" },
		{ ": ", "\xef\xbc\x9a " },
		{ "^(.{60})(.)", "\\1\n                         \\2" },
		{ "(IBPB|RSB) ", "\\1\n" },
		{ "\\A", "```\n[me@host ~]$ uname -a\nLinux host 6.12.9-200.fc41.x86_64 #1 SMP "
			 "x86_64 GNU/Linux\n$ lscpu\n" },
		{ "\\z", "\n[trace]\nprctl=true\n" },
		{ "\\A", "[kernel]\n" },
	};

	for_each_case(change, changes) {
		const struct run run =
			replay_on(replaced(lscpu, (*change)[0], (*change)[1]),
				  "--policy recorded --policy prctl --boot mitigations=auto,nosmt");
		const char *notes = field(run, "notes");

		expect_text(run, (*change)[1], field(run, "policies[0].spec_ctrl_writes"), "40");
		expect_text(run, (*change)[1], field(run, "policies[0].ibpb.switch"), "1");
		expect_text(run, (*change)[1], field(run, "policies[1].sysfs.spectre_v2"),
			    "Mitigation: IBRS; IBPB: conditional; RSB filling");
		cr_expect(!strstr(notes, "not known") && !strstr(notes, "No boot"), "%s: %s",
			  (*change)[1], notes);
	}
}

Test(paste, the_output_of_cat_uname_and_the_command_line_describe_a_kernel)
{
	const struct run run = replay_on(
		"# cat /sys/devices/system/cpu/vulnerabilities/retbleed\nMitigation: Stuffing\n"
		"==> spectre_v2 <==\nMitigation: Retpolines; IBPB: conditional; IBRS_FW; STIBP: "
		"conditional;\n"
		"RSB filling; PBRSB-eIBRS:\nNot affected\n"
		"7.3.2-arch1-1\nBOOT_IMAGE=/vmlinuz root=UUID=1 retbleed=stuff\n",
		"--boot ''");

	expect_field(run, "kernel", "7.3");
	expect_field(run, "policies[1].sysfs.retbleed", "Mitigation: IBRS");
	expect_part(field(run, "notes"), "without the traced boot's retbleed=stuff.");
	cr_expect_null(strstr(field(run, "notes"), "not known"));
}

Test(paste, what_is_not_known_is_named_and_never_guessed)
{
	const struct run later =
		replay_on(formatted("%s  Newbleed:  Mitigation; IBPB\nand so on\n", lscpu), "");
	const struct run field_unknown =
		replay_on(replaced(lscpu, "always-on", "sometimes"), "--policy recorded");
	const struct run cut = replay_on(replaced(lscpu, "filling.*", "fil"), "--policy recorded");

	expect_part(field(later, "notes"),
		    "Line 17 'Newbleed:  Mitigation; IBPB' of the machine file is not known");
	expect_part(field(later, "notes"), "Line 18 'and so on'");
	expect_column(field_unknown, "accuracy", "unknown");
	expect_part(column(field_unknown, "assumptions"), "IBPB sometimes");
	expect_column(cut, "ibpb.switch", "1");
	expect_part(column(cut, "assumptions"), "words that are not known");
	expect_refusal(replay_on(formatted("%sRetbleed: Vulnerable\n", lscpu), ""),
		       ":17: retbleed has two lines that differ");
	expect_column(replay_on(replaced(lscpu, "x86_64", "aarch64"), "--policy recorded"),
		      "accuracy", "unknown");
}

Test(paste, set_amends_the_file_and_keeps_the_rest)
{
	const char *replay = "replay 6.12-smt-churn --policy recorded --format json";
	const struct run off =
		ibpbsim("%s --set 'kernel.spectre_v2=Vulnerable; IBPB: disabled'", replay);

	expect_field(off, "policies[0].ibpb.total", "0");
	expect_field(off, "trace.emulated", "true");
	expect_field(ibpbsim("%s --set ' CPU.Emulated = no'", replay), "trace.emulated", "false");
	expect_refusal(ibpbsim("%s --set cpu.vendro=x", replay),
		       "--set cpu.vendro=x: unknown key 'vendro' (did you mean 'vendor'?)");
	expect_refusal(ibpbsim("%s --set zen3", replay), "--set takes SECTION.KEY=VALUE");
}

/*
 * Zen 1 needs nothing against SRSO where SMT cannot be turned on, so this line shows that it can.
 */
Test(paste, a_barrier_against_srso_is_believed_although_nothing_lists_the_cores)
{
	const struct run run =
		replay_on("retbleed:Mitigation: IBPB; SMT enabled with STIBP protection\n"
			  "spec_rstack_overflow:Mitigation: IBPB\n"
			  "spectre_v2:Mitigation: Retpolines; IBPB: conditional; STIBP: always-on; "
			  "RSB filling\n",
			  "--policy recorded");

	expect_field(run, "policies[0].sysfs.spec_rstack_overflow", "Mitigation: IBPB");
}
