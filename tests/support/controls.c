#include "tests/support/controls.h"

#include <sys/prctl.h>

static int grant(int option, unsigned long which, unsigned long control)
{
	if (option == PR_GET_SPECULATION_CTRL)
		return PR_SPEC_PRCTL | PR_SPEC_ENABLE;
	g_setenv(which == PR_SPEC_STORE_BYPASS ? "STORE_BYPASS" : "INDIRECT_BRANCH",
		 control == PR_SPEC_DISABLE ? "on" : "off", TRUE);
	return 0;
}

static bool never(void)
{
	return false;
}

struct controls made_up_controls(const char *spectre_v2, const char *store_bypass)
{
	scratch_file("sys/devices/system/cpu/vulnerabilities/spectre_v2", spectre_v2);
	scratch_file("sys/devices/system/cpu/vulnerabilities/spec_store_bypass", store_bypass);
	scratch_file("sys/devices/system/cpu/smt/active", "1\n");
	scratch_file("proc/cpuinfo", "vendor_id\t: GenuineIntel\nmodel name\t: Made Up 9\n"
				     "flags\t\t: fpu ibpb stibp ssbd\n");
	return (struct controls){ scratch_path(""), grant, never };
}
