#include "sim/live/sites.h"

#include <elf.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "sim/trace/binary/cursor.h"

enum {
	LONGEST_FUNCTION = 1 << 16,
	LOAD_TO_WRITE = 40, /* at most this many bytes lie between the two instructions */
	CALL = 0xe8,
	JUMP = 0xe9,
	CALL_SIZE = 5,
};

static const uint8_t load_pred_cmd[] = { 0xb9, 0x49, 0, 0, 0 }; /* mov $0x49, %ecx */
static const uint8_t wrmsr[] = { 0x0f, 0x30 };

/* The functions into which the compiler may have put each barrier. */
static const struct {
	const char *prefix;
	const char *event;
} holders[] = {
	{ "switch_mm_irqs_off", "ibpb_switch" },
	{ "cond_mitigation", "ibpb_switch" },
	{ "cond_ibpb", "ibpb_switch" },
	{ "ib_prctl_set", "ibpb_prctl" },
	{ "arch_prctl_spec_ctrl_set", "ibpb_prctl" },
	{ "arch_seccomp_spec_mitigate", "ibpb_prctl" },
	{ "exit_to_user_mode_prepare", "ibpb_user_return" },
	{ "__bpf_arch_ibpb", "ibpb_bpf" },
};

/* Those that are nothing but a barrier. Their callers are probed, to tell the causes apart. */
static const char *const helpers[] = { "indirect_branch_prediction_barrier", "write_ibpb",
				       "entry_ibpb" };

struct symbol {
	uint64_t address;
	const char *name; /* in kallsyms, up to the end of the line */
};

/* The kernel's own functions, by address. Its modules' come later, and have a tab. */
static GArray *functions_in(const char *kallsyms)
{
	GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct symbol));

	for (const char *line = kallsyms; *line; line += *line == '\n') {
		const char *end = line + strcspn(line, "\t\n");
		char *type = NULL;
		const uint64_t address = g_ascii_strtoull(line, &type, 16);

		if (*end == '\t')
			break;
		if (end - type > 3 && g_ascii_tolower(type[1]) == 't')
			g_array_append_vals(functions, &(struct symbol){ address, type + 3 }, 1);
		line = end;
	}
	return functions;
}

/* The compiler names its variants of a function NAME.part.0 and so on. */
static bool is_named(const struct symbol *symbol, const char *name)
{
	return g_str_has_prefix(symbol->name, name) && strchr(".\n", symbol->name[strlen(name)]);
}

bool kallsyms_has(const char *kallsyms, const char *function)
{
	g_autofree char *line_end = g_strconcat(" ", function, "\n", NULL);

	return strstr(kallsyms, line_end) != NULL;
}

static bool read_exactly(int core, void *bytes, size_t size, uint64_t offset)
{
	return pread(core, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool read_text(int core, uint64_t address, uint8_t *code, size_t size)
{
	Elf64_Ehdr file;
	Elf64_Phdr part;

	if (!read_exactly(core, &file, sizeof(file), 0) || file.e_machine != EM_X86_64)
		return false;
	for (uint32_t i = 0; i < file.e_phnum; i++)
		if (read_exactly(core, &part, sizeof(part), file.e_phoff + i * sizeof(part)) &&
		    part.p_type == PT_LOAD && address - part.p_vaddr < part.p_memsz)
			return read_exactly(core, code, size,
					    part.p_offset + (address - part.p_vaddr));
	return false;
}

/*
 * This does not decode instructions. The kernel does, and refuses a probe that is not at the start
 * of one.
 */
static void scan(const uint8_t *code, size_t size, struct site start, GHashTable *helper_offsets,
		 GArray *sites)
{
	size_t loaded_until = 0;

	for (size_t at = 0; at + sizeof(wrmsr) <= size; at++) {
		const struct site site = { start.event, start.offset + at };
		const bool fits = at + CALL_SIZE <= size;
		const uint64_t target =
			fits ? site.offset + CALL_SIZE + (uint64_t)(int32_t)load_32(code + at + 1)
			     : 0;

		if (fits && memcmp(code + at, load_pred_cmd, sizeof(load_pred_cmd)) == 0)
			loaded_until = at + LOAD_TO_WRITE;
		if ((at < loaded_until && memcmp(code + at, wrmsr, sizeof(wrmsr)) == 0) ||
		    ((code[at] == CALL || code[at] == JUMP) &&
		     g_hash_table_contains(helper_offsets, &target))) {
			g_array_append_val(sites, site);
			loaded_until = 0;
		}
	}
}

static const char *event_in(const struct symbol *function)
{
	for (size_t i = 0; i < G_N_ELEMENTS(holders); i++)
		if (is_named(function, holders[i].prefix))
			return holders[i].event;
	return NULL;
}

static bool scan_functions(const GArray *functions, uint64_t text, int core, GArray *sites)
{
	g_autoptr(GHashTable) helper_offsets =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	uint8_t code[LONGEST_FUNCTION];
	struct symbol *const first = (struct symbol *)functions->data;

	for (struct symbol *each = first; each < first + functions->len; each++)
		for (size_t i = 0; i < G_N_ELEMENTS(helpers); i++)
			if (is_named(each, helpers[i]))
				g_hash_table_add(helper_offsets,
						 g_memdup2(&(uint64_t){ each->address - text },
							   sizeof(text)));
	for (const struct symbol *each = first; each + 1 < first + functions->len; each++) {
		const struct site start = { event_in(each), each->address - text };
		const size_t size = MIN(each[1].address - each->address, LONGEST_FUNCTION);

		if (!start.event)
			continue;
		if (!read_text(core, each->address, code, size))
			return false;
		scan(code, size, start, helper_offsets, sites);
	}
	return true;
}

bool sites_find(const char *kallsyms, const char *core_path, GArray *sites, GError **error)
{
	g_autoptr(GArray) functions = functions_in(kallsyms);
	uint64_t text = 0;

	for (guint i = 0; !text && i < functions->len; i++)
		if (is_named(&g_array_index(functions, struct symbol, i), "_stext"))
			text = g_array_index(functions, struct symbol, i).address;
	if (!text)
		return fail(error, "/proc/kallsyms shows no addresses; that needs root, and "
				   "kernel.kptr_restrict below 2");

	const int core = g_open(core_path, O_RDONLY | O_CLOEXEC, 0);

	if (core < 0)
		return fail_errno(error, "read", core_path);

	const bool ok = scan_functions(functions, text, core, sites);

	close(core);
	return ok || fail(error, "%s does not hold the text of an x86-64 kernel", core_path);
}
