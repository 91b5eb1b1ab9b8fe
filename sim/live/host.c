#include "sim/live/host.h"

#include <string.h>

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

static uint32_t number_in(const char *cpuinfo, const char *key)
{
	g_autofree char *text = host_field(cpuinfo, key);

	return text ? (uint32_t)g_ascii_strtoull(text, NULL, 10) : 0;
}

const struct microarchitecture *host_microarchitecture(const char *cpuinfo)
{
	g_autofree char *vendor = host_field(cpuinfo, "vendor_id");
	g_autofree char *flags = host_field(cpuinfo, "flags");

	if (!vendor ||
	    !(g_str_equal(vendor, "GenuineIntel") || g_str_equal(vendor, "AuthenticAMD")))
		return generic_microarchitecture;
	return microarchitecture_of_model(number_in(cpuinfo, "cpu family"),
					  number_in(cpuinfo, "model"),
					  flags && strstr(flags, "ibrs_enhanced"));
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
