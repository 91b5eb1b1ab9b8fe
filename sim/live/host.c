#include "sim/live/host.h"

#include <string.h>

#include "sim/base/keyfile.h"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

char *host_read(const char *root, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *name = g_strdup_vprintf(format, arguments);
	g_autofree char *path = g_build_filename(root, name, NULL);
	char *text = NULL;

	va_end(arguments);
	if (!g_file_get_contents(path, &text, NULL, NULL))
		return NULL;
	for (char *at = text; *at; at++)
		if (g_ascii_iscntrl(*at) && *at != '\n' && *at != '\t')
			*at = '?';
	return g_strstrip(text);
}

char *host_field(const char *text, const char *key)
{
	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (!g_str_has_prefix(line, key))
			continue;

		const char *colon = line + strlen(key) + strspn(line + strlen(key), "\t ");

		if (*colon == ':')
			return g_strstrip(g_strndup(colon + 1, strcspn(colon + 1, "\n")));
	}
	return NULL;
}

char *host_mitigation(const char *root, const char *flaw)
{
	return host_read(root, "sys/devices/system/cpu/vulnerabilities/%s", flaw);
}

uint64_t host_number(const char *text, const char *key)
{
	g_autofree char *value = host_field(text, key);

	return value ? g_ascii_strtoull(value, NULL, 10) : 0;
}

char *host_cpu_name(const char *cpuinfo)
{
	char *name = host_field(cpuinfo, "model name");

	return name ? name : g_strdup("Unknown CPU");
}

static bool is_made_by(const char *cpuinfo, const char *maker)
{
	g_autofree char *vendor = host_field(cpuinfo, "vendor_id");

	return g_strcmp0(vendor, maker) == 0;
}

bool host_is_intel(const char *cpuinfo)
{
	return is_made_by(cpuinfo, "GenuineIntel");
}

bool host_has_flag(const char *cpuinfo, const char *flag)
{
	g_autofree char *line = host_field(cpuinfo, "flags");
	g_auto(GStrv) flags = g_strsplit(line ? line : "", " ", -1);

	return g_strv_contains((const char *const *)flags, flag);
}

const struct microarchitecture *host_microarchitecture(const char *cpuinfo)
{
	if (!host_is_intel(cpuinfo) && !is_made_by(cpuinfo, "AuthenticAMD"))
		return generic_microarchitecture;
	return microarchitecture_of_model((uint32_t)host_number(cpuinfo, "cpu family"),
					  (uint32_t)host_number(cpuinfo, "model"),
					  host_has_flag(cpuinfo, "ibrs_enhanced"));
}

/* The list is such as "0-7,16". */
static bool lists_cpu(const char *list, uint32_t cpu)
{
	g_auto(GStrv) ranges = g_strsplit(list, ",", -1);
	uint32_t low = 0;
	uint32_t high = 0;

	for (char **range = ranges; *range; range++)
		if (keyfile_cpu_range(*range, UINT32_MAX, &low, &high, NULL) && low <= cpu &&
		    cpu <= high)
			return true;
	return false;
}

/* On a hybrid CPU each kind of core has its own performance counters, which sysfs lists. */
const char *host_core_kind(const char *root, uint32_t cpu)
{
	static const struct {
		const char *device;
		const char *kind;
	} kinds[] = { { "cpu_core", "performance" },
		      { "cpu_atom", "efficiency" },
		      { "cpu_lowpower", "low-power efficiency" } };

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		g_autofree char *list = host_read(root, "sys/devices/%s/cpus", kinds[i].device);

		if (list && lists_cpu(list, cpu))
			return kinds[i].kind;
	}
	return NULL;
}

struct registers {
	uint32_t eax, ebx, ecx, edx;
};

/* Zeros for a leaf that the CPU lacks. */
static struct registers ask_cpu(uint32_t leaf G_GNUC_UNUSED)
{
	struct registers answer = { 0 };

#if defined(__x86_64__) || defined(__i386__)
	const uint32_t first_of_range = leaf & 0xffff0000;

	if ((uint32_t)__get_cpuid_max(first_of_range, NULL) >= leaf)
		__cpuid_count(leaf, 0, answer.eax, answer.ebx, answer.ecx, answer.edx);
#endif
	return answer;
}

bool host_is_emulated(void)
{
	enum {
		HYPERVISOR_LEAF = 0x40000000
	};
	const struct registers answer = ask_cpu(HYPERVISOR_LEAF);

	/* QEMU's software emulation signs as TCGTCGTCGTCG. */
	return memcmp(&answer.ebx, "TCGT", sizeof(answer.ebx)) == 0;
}

/* Older AMD CPUs have neither bit, and keep SSBD in LS_CFG or VIRT_SPEC_CTRL. */
bool host_has_ssbd_in_spec_ctrl(void)
{
	return (ask_cpu(7).edx >> 31) || (ask_cpu(0x80000008).ebx >> 24 & 1);
}
