#include "sim/verify/move.h"

#include <string.h>

#define BRANCH_PRCTL(control) STEP_PRCTL_SET, IBPB_PR_INDIRECT_BRANCH, (control)
#define MODE_PRCTL(mode) STEP_PRCTL_SET, IBPB_PR_IBPB_MODE, (mode)

const struct move_info move_kinds[MOVE_KINDS] = {
	[MOVE_FORK] = { "fork", .step = STEP_FORK },
	[MOVE_THREAD] = { "thread", .step = STEP_FORK },
	[MOVE_CLONE_VM] = { "clone(CLONE_VM)", .step = STEP_FORK },
	[MOVE_DISABLE] = { "DISABLE", BRANCH_PRCTL(IBPB_PR_DISABLE) },
	[MOVE_SWITCH] = { ">TASK", .step = STEP_SWITCH },
	[MOVE_KERNEL_THREAD] = { ">kthread", .step = STEP_SWITCH },
	[MOVE_DROP] = { "drop", .step = STEP_MM_DROP },
	[MOVE_EXEC] = { "exec", .step = STEP_EXEC },
	[MOVE_MODE_SANDBOX] = { "mode=sandbox", MODE_PRCTL(IBPB_MODE_SANDBOX) },
	[MOVE_MODE_PROTECT] = { "mode=protect", MODE_PRCTL(IBPB_MODE_PROTECT) },
	[MOVE_MODE_DEFAULT] = { "mode=default", MODE_PRCTL(IBPB_MODE_DEFAULT) },
	[MOVE_ENABLE] = { "ENABLE", BRANCH_PRCTL(IBPB_PR_ENABLE) },
	[MOVE_FORCE_DISABLE] = { "FORCE_DISABLE", BRANCH_PRCTL(IBPB_PR_FORCE_DISABLE) },
	[MOVE_SECCOMP] = { "seccomp", .step = STEP_SECCOMP },
	[MOVE_TSYNC] = { "TSYNC", .step = STEP_SECCOMP, .value = SECCOMP_TSYNC },
	[MOVE_SPEC_ALLOW] = { "SPEC_ALLOW", .step = STEP_SECCOMP, .value = SECCOMP_SPEC_ALLOW },
	[MOVE_EXIT] = { "exit", .step = STEP_EXIT },
	[MOVE_FORK_REUSE] = { "fork(reuse)", .step = STEP_FORK },
	[MOVE_EXEC_REUSE] = { "exec(reuse)", .step = STEP_EXEC },
	[MOVE_DOMAIN_1] = { "domain=1", .step = STEP_JOIN, .value = 1 },
	[MOVE_DOMAIN_2] = { "domain=2", .step = STEP_JOIN, .value = 2 },
	[MOVE_IDLE] = { ">idle", .step = STEP_SWITCH },
	[MOVE_DECLARE] = { "PROCESS=ROLE", .step = STEP_TICK },
	[MOVE_KVM_RUN] = { "KVM_RUN", .step = STEP_KVM_RUN },
	[MOVE_RETURN] = { "return", .step = STEP_USER_RETURN },
	[MOVE_LOAD_CLASSIC] = { "load(classic)", .step = STEP_JIT_ALLOC },
	[MOVE_LOAD_EBPF] = { "load(eBPF)", .step = STEP_JIT_ALLOC },
	[MOVE_RUN_PROGRAM] = { "run", .step = STEP_TICK },
	[MOVE_FREE_PROGRAM] = { "free", .step = STEP_JIT_FREE },
};

/* Other ways to write them, without spaces. */
static const struct {
	const char *word;
	enum move_kind kind;
} synonyms[] = {
	{ "kernelthread", MOVE_KERNEL_THREAD },
	{ ">kernelthread", MOVE_KERNEL_THREAD },
	{ "kthread", MOVE_KERNEL_THREAD },
	{ "idle", MOVE_IDLE },
	{ "theCPUgoesidle", MOVE_IDLE },
	{ "clone", MOVE_CLONE_VM },
	{ "vfork", MOVE_CLONE_VM },
	{ "mmdrop", MOVE_DROP },
	{ "load(cBPF)", MOVE_LOAD_CLASSIC },
};

struct sequence sequence_new(enum board board)
{
	return (struct sequence){ board, g_array_new(FALSE, FALSE, sizeof(struct move)) };
}

void sequence_clear(struct sequence *sequence)
{
	g_clear_pointer(&sequence->moves, g_array_unref);
}

/* "B" or "B1" */
static bool parse_name(const char *word, struct task_name *name)
{
	guint64 number = 0;

	if (!g_ascii_isalpha(word[0]) ||
	    (word[1] && !g_ascii_string_to_unsigned(word + 1, 10, 0, UINT8_MAX, &number, NULL)))
		return false;
	*name = (struct task_name){ g_ascii_toupper(word[0]), (uint8_t)number };
	return true;
}

/* What follows "run" or "free": "(P1)", or nothing for P0. */
static bool parse_program(const char *rest, struct task_name *name)
{
	const bool bracketed = rest[0] == '(' && g_str_has_suffix(rest, ")");
	g_autofree char *inner = bracketed ? g_strndup(rest + 1, strlen(rest) - 2) : NULL;

	*name = (struct task_name){ PROGRAM_LETTER, 0 };
	return !*rest || (inner && parse_name(inner, name) && name->letter == PROGRAM_LETTER);
}

/* A lab's sheet says "switch to B0" and "B0 calls exec". */
static bool parse_in_words(const char *word, struct move *move)
{
	g_autofree char *lower = g_ascii_strdown(word, -1);

	if (g_str_has_prefix(lower, "switchto")) {
		move->kind = MOVE_SWITCH;
		return parse_name(lower + strlen("switchto"), &move->target);
	}
	if (!g_str_has_suffix(lower, "callsexec"))
		return false;
	lower[strlen(lower) - strlen("callsexec")] = '\0';
	move->kind = MOVE_EXEC;
	move->names_caller = true;
	return parse_name(lower, &move->target);
}

static bool parse_move(const char *word, struct move *move, GError **error)
{
	const char *words[MOVE_KINDS + 1] = { NULL };
	guint index = 0;

	if (g_ascii_strncasecmp(word, "cpu", 3) == 0 && g_ascii_isdigit(word[3]) &&
	    word[4] == ':') {
		move->cpu = (uint32_t)(word[3] - '0');
		word += strlen("cpu0:");
	}
	for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++) {
		move->kind = synonyms[i].kind;
		if (g_ascii_strcasecmp(word, synonyms[i].word) == 0)
			return true;
	}
	for (move->kind = MOVE_RUN_PROGRAM; move_names_program(move->kind); move->kind++) {
		const char *verb = move_kinds[move->kind].word;

		if (g_ascii_strncasecmp(word, verb, strlen(verb)) == 0)
			return parse_program(word + strlen(verb), &move->target) ||
			       fail(error, "'%s' names no program; try '%s(P0)'", word, verb);
	}
	if (parse_in_words(word, move))
		return true;
	move->kind = MOVE_SWITCH;
	if (word[0] == '>' && parse_name(word + 1, &move->target))
		return true;
	if (g_ascii_isalpha(word[0]) && word[1] == '=') {
		if (move->cpu)
			return fail(error, "'%s' declares a role, which takes no CPU", word);
		if (!choose("role", word + 2, role_names, &index, error))
			return false;
		*move = (struct move){ MOVE_DECLARE, .target = { g_ascii_toupper(word[0]), 0 },
				       .role = index };
		return true;
	}
	for (uint32_t kind = 0; kind < MOVE_KINDS; kind++)
		words[kind] = move_kinds[kind].word;
	if (!choose("step", word, words, &index, error))
		return false;
	move->kind = index;
	return (index != MOVE_SWITCH && index != MOVE_DECLARE) ||
	       fail(error, "'%s' stands for a step such as '>B1' or 'B=protect'", word);
}

static bool parse_word(const char *word, struct sequence *sequence, GError **error)
{
	struct move move = { 0 };

	for (uint32_t board = BOARD_SMT; board < ALL_BOARDS; board++) {
		if (g_ascii_strcasecmp(word, boards[board].word) != 0)
			continue;
		if (sequence->moves->len || sequence->board != BOARD_ONE_CPU)
			return fail(error, "'%s' chooses the machine, so it must come first", word);
		sequence->board = board;
		return true;
	}
	if (!parse_move(word, &move, error))
		return false;
	g_array_append_val(sequence->moves, move);
	return true;
}

static void remove_spaces(char *word)
{
	char *out = word;

	for (; *word; word++)
		if (!g_ascii_isspace(*word))
			*out++ = *word;
	*out = '\0';
}

bool sequence_parse(const char *text, struct sequence *sequence, GError **error)
{
	g_auto(GStrv) words = g_strsplit_set(text, ",;\n", -1);
	bool ok = true;

	*sequence = sequence_new(BOARD_ONE_CPU);
	for (char **word = words; ok && *word; word++) {
		remove_spaces(*word);
		ok = !**word || parse_word(*word, sequence, error);
	}
	if (ok && !sequence->moves->len)
		ok = fail(error, "the sequence is empty; try 'fork, DISABLE, >B'");
	if (!ok)
		sequence_clear(sequence);
	return ok;
}

char *move_text(const struct move *move)
{
	GString *text = g_string_new(NULL);

	if (move->cpu)
		g_string_printf(text, "cpu%u:", move->cpu);
	if (move->kind == MOVE_SWITCH)
		g_string_append_printf(text, ">%c%u", move->target.letter, move->target.number);
	else if (move->kind == MOVE_DECLARE)
		g_string_append_printf(text, "%c=%s", move->target.letter, role_names[move->role]);
	else
		g_string_append(text, move_kinds[move->kind].word);
	if (move_names_program(move->kind))
		g_string_append_printf(text, "(%c%u)", PROGRAM_LETTER, move->target.number);
	return g_string_free(text, FALSE);
}

bool move_refuse(const struct move *move, const char *objection, GError **error)
{
	g_autofree char *text = move_text(move);

	return fail(error, "'%s': %s", text, objection);
}

GStrv sequence_words(const struct sequence *sequence)
{
	GPtrArray *words = g_ptr_array_new();

	if (sequence->board != BOARD_ONE_CPU)
		g_ptr_array_add(words, g_strdup(boards[sequence->board].word));
	for (guint i = 0; i < sequence->moves->len; i++)
		g_ptr_array_add(words, move_text(&g_array_index(sequence->moves, struct move, i)));
	g_ptr_array_add(words, NULL);
	return (GStrv)g_ptr_array_free(words, FALSE);
}

char *sequence_text(const struct sequence *sequence)
{
	g_auto(GStrv) words = sequence_words(sequence);

	return g_strjoinv(", ", words);
}
