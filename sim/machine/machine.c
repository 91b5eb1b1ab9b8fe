#include "sim/machine/machine.h"

#include "sim/base/text.h"
#include "sim/machine/paste.h"
#include "sim/machine/task_sections.h"

static const char *const sections[] = { "kernel",  "cpu",	"trace",	"tasks",
					"seccomp", "ibpb_mode", "store_bypass", TRAIT_NAMES,
					"parent",  NULL };

const char *const trait_names[TRAITS + 1] = { TRAIT_NAMES };

static bool set_text(char **field, const char *value)
{
	g_free(*field);
	*field = *value ? g_strdup(value) : NULL;
	return true;
}

/* An empty line was not there to read. */
static bool read_flaw(struct loader *loader, uint32_t flaw, const char *value, GError **error)
{
	struct flaw_line *line = &loader->machine->flaws[flaw];
	g_autofree char *before = text_squeezed(line->text ? line->text : value);
	g_autofree char *now = text_squeezed(value);

	/* Any other text is likely the boot option. The first release took any for vmscape. */
	if (*value && flaw != FLAW_VMSCAPE &&
	    !g_regex_match_simple("^" FLAW_LINE_START, value, G_REGEX_RAW | G_REGEX_CASELESS, 0))
		return fail(error,
			    "expected the line in /sys/devices/system/cpu/vulnerabilities/%s, "
			    "which starts "
			    "with Mitigation, Vulnerable or Not affected; not '%.60s'",
			    flaw_names[flaw], value);
	if (!loader->is_amending && !g_str_equal(before, now))
		return fail(error,
			    "%s has two lines that differ; a machine file describes one boot of "
			    "one machine",
			    flaw_names[flaw]);
	line->reading = *value ? flaw_read(flaw, value) : (struct flaw_reading){ 0 };
	return set_text(&line->text, value);
}

static bool read_kernel(struct loader *loader, const struct keyfile_entry *entry, GError **error)
{
	enum {
		RELEASE,
		CMDLINE,
		MODE_PRCTL,
		POLICY,
		FIRST_FLAW
	};
	const char *keys[FIRST_FLAW + FLAWS + 1] = { "release", "cmdline", "ibpb_mode_prctl",
						     "policy" };
	struct machine *machine = loader->machine;
	guint key;

	memcpy(keys + FIRST_FLAW, flaw_names, sizeof(flaw_names));
	if (!choose("key", entry->key, keys, &key, error))
		return false;
	if (key >= FIRST_FLAW)
		return read_flaw(loader, key - FIRST_FLAW, entry->value, error);
	if (key == RELEASE)
		return set_text(&machine->release, entry->value);
	if (key == POLICY)
		return set_text(&machine->policy, entry->bare);
	if (key == CMDLINE) {
		/* Even an empty one says something. */
		g_free(machine->cmdline);
		machine->cmdline = g_strdup(entry->value);
		return true;
	}
	if (!keyfile_integer(entry->key, entry->bare, INT32_MAX, &machine->ibpb_mode_prctl, error))
		return false;
	return machine->ibpb_mode_prctl > IBPB_PR_INDIRECT_BRANCH ||
	       fail(error, "ibpb_mode_prctl must be 2 or more: 0 and 1 have other meanings");
}

static bool add_to_core(struct machine *machine, const char *range, int32_t *first, GError **error)
{
	const int32_t none = NO_CPU;
	uint32_t low = 0;
	uint32_t high = 0;

	if (!keyfile_cpu_range(range, MAX_CPUS - 1, &low, &high, error))
		return false;
	while (machine->first_sibling->len <= high)
		g_array_append_val(machine->first_sibling, none);
	for (uint32_t cpu = low; cpu <= high; cpu++) {
		int32_t *slot = &g_array_index(machine->first_sibling, int32_t, cpu);

		if (*slot != NO_CPU)
			return fail(error, "CPU %u is listed twice", cpu);
		machine->smt |= *first != NO_CPU;
		*slot = *first = *first == NO_CPU ? (int32_t)cpu : *first;
	}
	return true;
}

bool machine_read_cores(struct machine *machine, const char *value, GError **error)
{
	g_auto(GStrv) cores = g_strsplit(value, ";", -1);

	g_array_set_size(machine->first_sibling, 0);
	machine->smt = false;
	for (char **core = cores; *core; core++) {
		g_auto(GStrv) ranges = g_strsplit(g_strstrip(*core), ",", -1);
		int32_t first = NO_CPU;

		for (char **range = ranges; *range; range++)
			if (!add_to_core(machine, *range, &first, error))
				return false;
	}
	return true;
}

static bool read_flags(struct machine *machine, const char *value)
{
	g_autoptr(GString) flags = g_string_ascii_down(g_string_new(value));

	g_string_replace(flags, " ", "", 0);
	return set_text(&machine->flags, flags->str);
}

static bool read_cpu(struct loader *loader, const struct keyfile_entry *entry, GError **error)
{
	enum {
		VENDOR,
		CORES,
		MICROARCHITECTURE,
		EMULATED,
		ARCHITECTURE,
		FLAGS,
		FIRST_NUMBER
	};
	static const char *const keys[] = { "vendor",	"cores",	"microarchitecture",
					    "emulated", "architecture", "flags",
					    "family",	"model",	"threads_per_core",
					    NULL };
	struct machine *machine = loader->machine;
	uint32_t *const numbers[] = { &machine->cpuid_family, &machine->cpuid_model,
				      &machine->threads_per_core };
	const struct cpu_feature *feature = cpu_feature_named(entry->key);
	guint key;

	if (feature) {
		*feature_in(&machine->features_given, feature) = true;
		return keyfile_boolean(entry->bare, feature_in(&machine->features, feature), error);
	}
	if (!choose("key", entry->key, keys, &key, error))
		return false;
	switch (key) {
	case VENDOR:
	case ARCHITECTURE:
		return set_text(key == VENDOR ? &machine->vendor : &machine->architecture,
				entry->value);
	case CORES:
		return machine_read_cores(machine, entry->value, error);
	case MICROARCHITECTURE:
		machine->family_is_amended = loader->is_amending;
		machine->microarchitecture = microarchitecture_named(entry->bare, error);
		return machine->microarchitecture != NULL;
	case EMULATED:
		return keyfile_boolean(entry->bare, &machine->emulated, error);
	case FLAGS:
		return read_flags(machine, entry->value);
	default:
		return keyfile_integer(entry->key, entry->bare, UINT16_MAX,
				       numbers[key - FIRST_NUMBER], error);
	}
}

static bool read_trace(struct loader *loader, const struct keyfile_entry *entry, GError **error)
{
	static const char *const keys[] = { "prctl",	 "seccomp",   "bpf", "simulated",
					    TRAIT_NAMES, "unsettled", NULL };
	struct machine *machine = loader->machine;
	bool *const truths[] = { &machine->traced_prctl,
				 &machine->traced_seccomp,
				 &machine->traced_jit,
				 &machine->simulated,
				 &machine->traced_traits[TRAIT_UID],
				 &machine->traced_traits[TRAIT_CGROUP],
				 &machine->traced_traits[TRAIT_EXE],
				 &machine->traced_traits[TRAIT_CMDLINE] };
	guint key;

	if (!choose("key", entry->key, keys, &key, error))
		return false;
	return key < G_N_ELEMENTS(truths) ? keyfile_boolean(entry->bare, truths[key], error)
					  : keyfile_integer(entry->key, entry->bare, INT32_MAX,
							    &machine->unsettled, error);
}

static bool read_entry(void *data, const struct keyfile_entry *entry, GError **error)
{
	static bool (*const readers[])(struct loader *, const struct keyfile_entry *,
				       GError **) = { read_kernel, read_cpu, read_trace,
						      read_task };
	guint section;

	if (!choose("section", entry->section, sections, &section, error))
		return false;
	return section < G_N_ELEMENTS(readers)
		       ? readers[section](data, entry, error)
		       : read_fact(data, entry, section - G_N_ELEMENTS(readers), error);
}

static bool read_text(struct loader *loader, const char *text, GError **error)
{
	struct machine *machine = loader->machine;
	g_autofree char *own = text ? NULL : keyfile_text(machine->path, error);
	g_autofree char *rest = text || own ? paste_read(machine->path, text ? text : own,
							 read_entry, loader, machine->unread, error)
					    : NULL;

	return rest && (!*rest || keyfile_parse(machine->path, rest, read_entry, loader, error));
}

/* The section that a change names, in lower case; or NULL if it is not SECTION.KEY=VALUE. */
static char *section_of(const char *change)
{
	const size_t length = strcspn(change, ".=");

	return change[length] == '.' && strchr(change, '=')
		       ? g_strstrip(g_ascii_strdown(change, (gssize)length))
		       : NULL;
}

bool machine_has_section(const char *change)
{
	g_autofree char *section = section_of(change);

	return section && g_strv_contains(sections, section);
}

static bool amend(struct loader *loader, const char *change, GError **error)
{
	g_autofree char *section = section_of(change);

	if (!section || strpbrk(change, "\r\n"))
		return fail(
			error,
			"--set takes SECTION.KEY=VALUE, as in cpu.microarchitecture=zen3; not '%s'",
			change);

	g_autofree char *text = g_strdup_printf("[%s]\n%s", section, strchr(change, '.') + 1);
	g_autoptr(GError) cause = NULL;

	loader->is_amending = loader->machine->is_amended = true;
	/* The message starts with a name and a line's number, which mean nothing here. */
	return keyfile_parse("", text, read_entry, loader, &cause) ||
	       fail(error, "--set %s:%s", change, strchr(cause->message, ' '));
}

struct machine *machine_new(void)
{
	struct machine *machine = g_new0(struct machine, 1);

	machine->unread = g_ptr_array_new_with_free_func(g_free);
	machine->first_sibling = g_array_new(FALSE, FALSE, sizeof(int32_t));
	machine->traits = g_string_chunk_new(LONGEST_TRAIT);
	machine->tasks = g_ptr_array_new_with_free_func(g_free);
	return machine;
}

struct machine *machine_amended(const char *path, const char *text, const char *const *changes,
				GError **error)
{
	G_STATIC_ASSERT(offsetof(struct machine_task, tid) == 0); /* a task is its own key */
	g_autoptr(GHashTable) by_tid = g_hash_table_new(g_int_hash, g_int_equal);
	struct machine *machine = machine_new();
	struct loader loader = { .machine = machine, .by_tid = by_tid };

	machine->path = g_strdup(path);

	bool ok = !path || read_text(&loader, text, error);

	for (; ok && changes && *changes; changes++)
		ok = amend(&loader, *changes, error);
	if (!machine->first_sibling->len)
		machine->smt = machine->threads_per_core > 1;
	if (!ok || !complete_tasks(&loader, error))
		g_clear_pointer(&machine, machine_free);
	return machine;
}

struct machine *machine_read(const char *path, const char *text, GError **error)
{
	return machine_amended(path, text, NULL, error);
}

void machine_free(struct machine *machine)
{
	if (!machine)
		return;
	g_free(machine->path);
	g_ptr_array_unref(machine->unread);
	g_free(machine->release);
	g_free(machine->cmdline);
	g_free(machine->policy);
	g_string_chunk_free(machine->traits);
	for (size_t flaw = 0; flaw < FLAWS; flaw++)
		g_free(machine->flaws[flaw].text);
	g_free(machine->architecture);
	g_free(machine->vendor);
	g_free(machine->flags);
	g_array_unref(machine->first_sibling);
	g_ptr_array_unref(machine->tasks);
	g_free(machine);
}

const struct microarchitecture *machine_family(const struct machine *machine)
{
	const bool has_eibrs =
		machine_has_flag(machine, "ibrs_enhanced") ||
		machine_claims(machine, FLAW_SPECTRE_V2, CLAIM(EIBRS) | CLAIM(PBRSB));
	const struct microarchitecture *family =
		microarchitecture_of_model(machine->cpuid_family, machine->cpuid_model, has_eibrs);

	if (machine->microarchitecture)
		return machine->microarchitecture;
	return family == generic_microarchitecture ? NULL : family;
}

static bool matches(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

const char *machine_foreign_sign(const struct machine *machine)
{
	if (machine->architecture && !matches("^(x86|amd64|i[3-6]86)", machine->architecture))
		return machine->architecture;
	if (machine->vendor && !matches("intel|amd|hygon", machine->vendor))
		return machine->vendor;
	if (machine->release &&
	    matches("arm64|aarch64|armmp|armv|ppc64|powerpc|s390|riscv|loong", machine->release))
		return machine->release;
	return machine_claims(machine, FLAW_SPECTRE_V2, CLAIM(NOT_X86))
		       ? machine->flaws[FLAW_SPECTRE_V2].text
		       : NULL;
}

char *machine_path_beside(const char *trace_path)
{
	g_autofree char *stem = g_strdup(trace_path);
	char *slash = strrchr(stem, '/');
	char *base = slash ? slash + 1 : stem;

	/* Names hold dots of their own, as in 6.1-on.txt.zst, so only words are peeled off. */
	for (;;) {
		char *path = g_strconcat(stem, ".machine", NULL);
		char *dot = strrchr(base, '.');

		if (g_file_test(path, G_FILE_TEST_EXISTS))
			return path;
		g_free(path);
		if (!dot || !g_ascii_isalpha(dot[1]))
			return NULL;
		*dot = '\0';
	}
}
