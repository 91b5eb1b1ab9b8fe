/* Why a protection cannot be measured, on made-up machines. */
#include <errno.h>
#include <sys/prctl.h>

#include "sim/live/host.h"
#include "tests/support/controls.h"

#define EIBRS "Mitigation: Enhanced / Automatic IBRS; IBPB: conditional"
#define NO_IBPB "Mitigation: Retpolines; STIBP: disabled; RSB filling"
#define ALL_OFF "Vulnerable; IBPB: disabled; STIBP: disabled"

static void expect_obstacle(const struct controls *controls, enum protection protection,
			    const char *cause)
{
	g_autofree char *obstacle = protection_obstacle(controls, protection);

	cr_assert_eq(!obstacle, !cause, "%s", obstacle ? obstacle : cause);
	if (cause)
		expect_part(obstacle, cause);
}

Test(calibrate_protection, each_missing_protection_has_its_own_cause)
{
	static const struct {
		enum protection protection;
		const char *line;
		const char *cause;
		const char *cpuinfo;
	} machines[] = {
		{ PROTECTION_IBPB, BARRIERS_ONLY, .cause = NULL },
		{ PROTECTION_IBPB, "Mitigation: Retpolines, IBPB: always-on, IBRS_FW",
		  .cause = "IBPB is always on" },
		{ PROTECTION_IBPB, ALL_OFF, .cause = "IBPB is turned off by a boot option" },
		{ PROTECTION_IBPB, "Not affected", .cause = "not affected by spectre_v2" },
		{ PROTECTION_IBPB, "Mitigation: CSV2, BHB", .cause = "needs Linux on x86" },
		{ PROTECTION_IBPB, "Vulnerable: eIBRS with unprivileged eBPF",
		  .cause = "does not report" },
		{ PROTECTION_IBPB, NO_IBPB, "not offered by the hypervisor", "flags: hypervisor" },
		{ PROTECTION_IBPB, NO_IBPB, "not offered by this CPU", "flags: fpu" },
		{ PROTECTION_STIBP, BARRIERS_AND_STIBP, .cause = NULL },
		{ PROTECTION_STIBP, BARRIERS_ONLY,
		  .cause = "STIBP is always on, as Linux prefers" },
		{ PROTECTION_STIBP, "Mitigation: Retpolines; STIBP: forced",
		  .cause = "spectre_v2_user=on" },
		{ PROTECTION_STIBP, ALL_OFF, .cause = "STIBP is turned off by a boot option" },
		{ PROTECTION_STIBP, NO_IBPB, "not offered by this CPU", "flags: ibpb" },
		{ PROTECTION_STIBP, EIBRS, .cause = "enhanced IBRS already" },
		{ PROTECTION_STIBP, EIBRS, "does not report",
		  "vendor_id: AuthenticAMD\nflags: stibp" },
		{ PROTECTION_SSBD, SSBD_BY_PRCTL, .cause = NULL },
		{ PROTECTION_SSBD, SSBD_BY_PRCTL " and seccomp", .cause = NULL },
		{ PROTECTION_SSBD, "Mitigation: Speculative Store Bypass disabled",
		  .cause = "SSBD is always on" },
		{ PROTECTION_SSBD, "Vulnerable", .cause = "SSBD is turned off by a boot option" },
		{ PROTECTION_SSBD, "Vulnerable", "not offered by the hypervisor",
		  "flags: hypervisor" },
		{ PROTECTION_SSBD, "Not affected", .cause = "not affected by spec_store_bypass" },
	};

	for_each_case(machine, machines) {
		const struct controls controls = machine->protection == PROTECTION_SSBD
							 ? made_up_controls("", machine->line)
							 : made_up_controls(machine->line, "");

		if (machine->cpuinfo)
			scratch_file("proc/cpuinfo", machine->cpuinfo);
		expect_obstacle(&controls, machine->protection, machine->cause);
	}
}

Test(calibrate_protection, without_smt_or_sysfs_no_boot_option_is_blamed)
{
	struct controls controls =
		made_up_controls("Mitigation: Retpolines; IBPB: conditional; STIBP: disabled", "");

	scratch_file("sys/devices/system/cpu/smt/active", "0\n");
	expect_obstacle(&controls, PROTECTION_STIBP, "SMT is off or absent");
	controls.root = scratch_path("empty");
	expect_obstacle(&controls, PROTECTION_IBPB, "with the file spectre_v2 in sysfs");
}

static int process_state;

static int answer(int option G_GNUC_UNUSED, unsigned long which G_GNUC_UNUSED,
		  unsigned long control G_GNUC_UNUSED)
{
	errno = EPERM;
	return process_state;
}

Test(calibrate_protection, a_sandbox_can_take_the_choice_away)
{
	struct controls controls = made_up_controls(BARRIERS_ONLY, SSBD_BY_PRCTL);

	controls.speculation = answer;
	process_state = PR_SPEC_PRCTL | PR_SPEC_FORCE_DISABLE;
	expect_obstacle(&controls, PROTECTION_SSBD, "always on for this process");
	process_state = PR_SPEC_DISABLE;
	expect_obstacle(&controls, PROTECTION_IBPB, "cannot be chosen by this process");
	process_state = -1;
	expect_obstacle(&controls, PROTECTION_IBPB, g_strerror(EPERM));
}

Test(calibrate_protection, the_kind_of_core_is_that_of_the_timed_cpu)
{
	const char *root = scratch_path("");

	cr_expect_null(host_core_kind(root, 0));
	scratch_file("sys/devices/cpu_core/cpus", "0-7,16\n");
	scratch_file("sys/devices/cpu_atom/cpus", "8-15\n");
	cr_expect_str_eq(host_core_kind(root, 7), "performance");
	cr_expect_str_eq(host_core_kind(root, 8), "efficiency");
	cr_expect_str_eq(host_core_kind(root, 16), "performance");
	cr_expect_null(host_core_kind(root, 17));
}
