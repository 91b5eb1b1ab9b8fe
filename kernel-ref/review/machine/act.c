#include "kernel-ref/review/machine/act.h"

#include <string.h>

#define BRANCH(value, name) \
	"@ calls prctl(PR_SPEC_INDIRECT_BRANCH, " name ")", REF_PRCTL_SET, INDIRECT_BRANCH, (value)
#define BYPASS(value, name) \
	"@ calls prctl(PR_SPEC_STORE_BYPASS, " name ")", REF_PRCTL_SET, STORE_BYPASS, (value)
#define MODE(value, name) \
	"@ calls prctl(PR_SPEC_IBPB_MODE, " name ")", REF_PRCTL_SET, IBPB_MODE, (value)
#define ENTRY(way) REF_NOTHING, .entry = (way)
#define IN_KVM_RUN .traits = NAMES_NUMBER | STAYS_IN_KERNEL

enum {
	SMALL_PROGRAM = 100,
	LARGE_PROGRAM = 3 << 19, /* two do not fit in one pack */
	IBRS = 1,
	STIBP_AND_SSBD = 6,
};

/* clang-format off */
const struct act_kind act_kinds[] = {
	{ ">", "~ switches from @ to #", REF_SWITCH, .traits = NAMES_TASK | NEEDS_NO_TASK },
	{ ">kthread", "~ switches from @ to a kernel thread", REF_SWITCH, .traits = NEEDS_NO_TASK | STAYS_IN_KERNEL },
	{ ">idle", "~ switches from @ to the idle task", REF_SWITCH, .traits = NEEDS_NO_TASK | STAYS_IN_KERNEL },
	{ "drop", "~ leaves its lazy mm for init_mm (leave_mm())", REF_DROP, .traits = ONLY_IN_IDLE },
	{ "fork", "@ forks #", .op = REF_FORK },
	{ "fork(reuse)", "@ forks #, whose mm_struct has the address of a freed one", REF_FORK, .traits = REUSES_MM },
	{ "thread", "@ starts the thread #", REF_FORK, 0, true, .traits = SHARES_MM },
	{ "clone(CLONE_VM)", "@ starts # with CLONE_VM, as vfork() does", REF_FORK, .traits = SHARES_MM },
	{ "exec", "@ calls execve()", .op = REF_WHOLE_EXEC },
	{ "exec(reuse)", "@ calls execve(), and its new mm_struct has the address of a freed one", REF_WHOLE_EXEC, .traits = REUSES_MM },
	{ "exit", "@ exits", REF_EXIT, .traits = STAYS_IN_KERNEL },
	{ "DISABLE", BRANCH(SPEC_DISABLE, "PR_SPEC_DISABLE"), .traits = 0 },
	{ "ENABLE", BRANCH(SPEC_ENABLE, "PR_SPEC_ENABLE"), .traits = 0 },
	{ "FORCE_DISABLE", BRANCH(SPEC_FORCE_DISABLE, "PR_SPEC_FORCE_DISABLE"), .traits = 0 },
	{ "ssb=DISABLE", BYPASS(SPEC_DISABLE, "PR_SPEC_DISABLE"), .traits = 0 },
	{ "ssb=ENABLE", BYPASS(SPEC_ENABLE, "PR_SPEC_ENABLE"), .traits = 0 },
	{ "ssb=FORCE_DISABLE", BYPASS(SPEC_FORCE_DISABLE, "PR_SPEC_FORCE_DISABLE"), .traits = 0 },
	{ "ssb=DISABLE_NOEXEC", BYPASS(SPEC_DISABLE_NOEXEC, "PR_SPEC_DISABLE_NOEXEC"), .traits = 0 },
	{ "mode=default", MODE(0, "PR_SPEC_IBPB_MODE_DEFAULT"), .traits = 0 },
	{ "mode=sandbox", MODE(MODE_SANDBOX, "PR_SPEC_IBPB_MODE_SANDBOX"), .traits = 0 },
	{ "mode=protect", MODE(2, "PR_SPEC_IBPB_MODE_PROTECT"), .traits = 0 },
	{ "seccomp", "@ installs a seccomp filter", REF_SECCOMP, .which = 1 },
	{ "TSYNC", "@ installs a filter with SECCOMP_FILTER_FLAG_TSYNC", REF_SECCOMP, 1, .value = FILTER_TSYNC },
	{ "SPEC_ALLOW", "@ installs a filter with SECCOMP_FILTER_FLAG_SPEC_ALLOW", REF_SECCOMP, 1, .value = FILTER_SPEC_ALLOW },
	{ "strict", "@ enters SECCOMP_MODE_STRICT", .op = REF_SECCOMP },
	{ "syscall", "@ makes a system call", ENTRY(REF_SYSCALL) },
	{ "syscall32", "@ makes a 32-bit system call by SYSCALL", ENTRY(REF_SYSCALL_32) },
	{ "sysenter", "@ makes a 32-bit system call by SYSENTER", ENTRY(REF_SYSENTER) },
	{ "int80", "@ makes a system call by INT 0x80", ENTRY(REF_INT80) },
	{ "interrupt", "An interrupt arrives while @ runs", ENTRY(REF_INTERRUPT) },
	{ "NMI", "An NMI arrives while @ runs", ENTRY(REF_NMI) },
	{ "paranoid", "A debug exception hits just as @ enters the kernel (paranoid_entry)", ENTRY(REF_PARANOID) },
	{ "indirect", "The kernel makes an indirect call for @", .op = REF_INDIRECT_CALL },
	{ "firmware", "The kernel calls firmware for @", .op = REF_FIRMWARE_CALL },
	{ "KVM_RUN", "@ runs vCPU # until it exits", REF_GUEST, REF_AS_HOST, 0, IN_KVM_RUN },
	{ "KVM_RUN+IBRS", "@ runs vCPU #, whose guest sets IBRS", REF_GUEST, IBRS, 0, IN_KVM_RUN },
	{ "KVM_RUN+SSBD", "@ runs vCPU #, whose guest has STIBP and SSBD set", REF_GUEST, REF_AS_HOST, STIBP_AND_SSBD, IN_KVM_RUN },
	{ "KVM_RUN+clear", "@ runs vCPU #, whose guest starts with the host's SPEC_CTRL and clears it", REF_GUEST, 0, REF_AS_HOST, IN_KVM_RUN },
	{ "nested", "KVM hands an exit of L2 to L1, on vCPU #", REF_NESTED_EXIT, IN_KVM_RUN },
	{ "PRED_CMD", "KVM emulates a write of IBPB to PRED_CMD, on vCPU #", REF_GUEST_BARRIER, IN_KVM_RUN },
	{ "return", "@ returns from KVM_RUN to user mode", .op = REF_NOTHING },
	{ "replace", "vCPU # is destroyed, and another VM's gets its address", REF_VCPU_REPLACE, IN_KVM_RUN },
	{ "SEV-ES", "vCPU # is replaced by one of an SEV-ES guest", REF_VCPU_REPLACE, 0, true, IN_KVM_RUN },
	{ "classic", "@ loads classic BPF program #", REF_JIT_LOAD, true, SMALL_PROGRAM, .traits = NAMES_NUMBER },
	{ "classic+large", "@ loads a large classic BPF program #", REF_JIT_LOAD, true, LARGE_PROGRAM, .traits = NAMES_NUMBER },
	{ "eBPF", "@ loads eBPF program #", REF_JIT_LOAD, false, SMALL_PROGRAM, .traits = NAMES_NUMBER },
	{ "eBPF+large", "@ loads a large eBPF program #", REF_JIT_LOAD, false, LARGE_PROGRAM, .traits = NAMES_NUMBER },
	{ "free", "Program #, which has run on both CPUs, is freed", REF_JIT_FREE, .traits = NAMES_NUMBER },
	{ "sleep", "~ stays in intel_idle's state #, or its deepest", REF_IDLE, .traits = NAMES_NUMBER | ONLY_IN_IDLE },
	{ "offline", "~ goes offline", REF_CPU_OFFLINE, .traits = ONLY_IN_IDLE },
	{ "online", "~ comes online", REF_CPU_ONLINE, .traits = ONLY_IN_IDLE },
	{ "suspend", "@ suspends the machine, and it resumes", .op = REF_SUSPEND },
	{ 0 },
};
/* clang-format on */

/* A name is a letter from 1, and a number, in four bits each. */
static uint8_t name_of(uint32_t letter, uint32_t number)
{
	return (uint8_t)((letter + 1) << 4 | number);
}

static uint8_t letter_of(uint8_t name)
{
	return (uint8_t)((name >> 4) - 1);
}

static void append_name(GString *text, uint8_t name)
{
	g_string_append_printf(text, "%c%u", 'A' + letter_of(name), name & 15U);
}

static uint8_t slot_of(const struct stage *stage, uint8_t name)
{
	uint8_t slot = 0;

	while (slot < REF_TASKS && stage->tasks[slot].name != name)
		slot++;
	return slot;
}

struct ref_action stage_begin(struct stage *stage)
{
	*stage = (struct stage){ .tasks = { { name_of(0, 0), .mm = 1 } },
				 .cpus = { { 0, true, .loaded_mm = 1 }, { .task = REF_IDLE_TASK } },
				 .slots_used = 1,
				 .mms_used = 1,
				 .names_given = { 1 } };
	return (struct ref_action){ REF_AFTER_BOOT, .op = REF_BEGIN, .returns = true };
}

static bool is_running(const struct stage *stage, uint8_t slot)
{
	return stage->cpus[0].task == slot || stage->cpus[1].task == slot;
}

static const char *objection_to_target(const struct stage *stage, struct act act)
{
	const struct act_kind *kind = &act_kinds[act.kind];
	const uint8_t slot = slot_of(stage, act.target);

	if (kind->traits & NAMES_TASK)
		return slot == REF_TASKS	 ? "there is no such task"
		       : is_running(stage, slot) ? "that task is running already"
						 : NULL;
	if (kind->op != REF_JIT_LOAD && kind->op != REF_JIT_FREE)
		return kind->op != REF_IDLE && act.target >= REF_VCPUS ? "there are two vCPUs"
								       : NULL;
	if (act.target >= REF_PROGRAMS)
		return "there are three programs";
	if (stage->programs[act.target] != (kind->op == REF_JIT_FREE))
		return kind->op == REF_JIT_FREE ? "that program is not loaded"
						: "that program is loaded";
	return NULL;
}

const char *stage_objection(const struct stage *stage, struct act act)
{
	const struct act_kind *kind = &act_kinds[act.kind];
	const struct seat *seat = &stage->cpus[act.cpu];
	const bool is_idle = seat->task == REF_IDLE_TASK || !stage->tasks[seat->task].name;

	if (seat->is_offline != (kind->op == REF_CPU_ONLINE))
		return seat->is_offline ? "that CPU is offline" : "that CPU is online";
	if ((kind->traits & ONLY_IN_IDLE) && !is_idle)
		return "only a kernel thread or idle can do that";
	if (!(kind->traits & (ONLY_IN_IDLE | NEEDS_NO_TASK)) && is_idle)
		return "no user task is running";
	if (kind->op == REF_SWITCH && !(kind->traits & NAMES_TASK) && seat->task == REF_IDLE_TASK)
		return "no user task is running";
	if (kind->op == REF_CPU_OFFLINE && act.cpu == 0)
		return "only cpu1 can go offline";
	if (kind->op == REF_SUSPEND && !stage->cpus[1].is_offline)
		return "cpu1 must be offline first";
	if (kind->op == REF_NOTHING && seat->in_user_mode != (kind->entry != REF_IN_KERNEL))
		return seat->in_user_mode ? "the task is in user mode" : "the task is in KVM_RUN";
	if ((kind->op == REF_FORK && stage->slots_used == REF_TASKS) ||
	    stage->mms_used + 1 == REF_MMS)
		return "there is no room for more tasks or address spaces";
	if ((kind->traits & REUSES_MM) && !stage->freed_mm)
		return "no address space has been freed";
	return objection_to_target(stage, act);
}

static uint8_t new_mm(struct stage *stage, const struct act_kind *kind)
{
	const uint8_t freed = stage->freed_mm;

	if (!(kind->traits & REUSES_MM))
		return ++stage->mms_used;
	stage->freed_mm = 0;
	return freed;
}

static void release_mm(struct stage *stage, uint8_t mm)
{
	for (const struct player *task = stage->tasks; task < stage->tasks + REF_TASKS; task++)
		if (task->name && task->mm == mm)
			return;
	stage->freed_mm = mm;
}

static uint8_t child_name(const struct stage *stage, struct act act)
{
	uint8_t letter = letter_of(stage->tasks[stage->cpus[act.cpu].task].name);

	if (!(act_kinds[act.kind].traits & SHARES_MM))
		for (letter = 0; letter + 1 < REF_TASKS && stage->names_given[letter];)
			letter++;
	return name_of(letter, stage->names_given[letter]);
}

static void spawn(struct stage *stage, struct act act, struct ref_action *action)
{
	const struct act_kind *kind = &act_kinds[act.kind];
	const struct player *parent = &stage->tasks[action->subject];
	const uint8_t name = child_name(stage, act);

	action->subject = stage->slots_used++;
	action->mm = kind->traits & SHARES_MM ? parent->mm : new_mm(stage, kind);
	stage->names_given[letter_of(name)]++;
	stage->tasks[action->subject] =
		(struct player){ name, action->mm, kind->value ? parent->group : action->subject,
				 parent->filtered };
}

static void exec(struct stage *stage, struct act act, struct ref_action *action)
{
	struct player *task = &stage->tasks[action->subject];
	const uint8_t old_mm = task->mm;

	task->mm = action->mm = stage->cpus[act.cpu].loaded_mm =
		new_mm(stage, &act_kinds[act.kind]);
	for (struct player *other = stage->tasks; other < stage->tasks + REF_TASKS; other++)
		if (other != task && other->group == task->group)
			other->name = 0;
	release_mm(stage, old_mm);
	stage->execs++;
}

static void install(struct stage *stage, const struct ref_action *action)
{
	const struct player *caller = &stage->tasks[action->subject];

	for (struct player *task = stage->tasks; task < stage->tasks + REF_TASKS; task++)
		task->filtered |= task == caller || (task->name && task->group == caller->group &&
						     (action->value & FILTER_TSYNC));
}

static void move_players(struct stage *stage, struct act act, struct ref_action *action)
{
	const struct act_kind *kind = &act_kinds[act.kind];
	struct seat *seat = &stage->cpus[act.cpu];

	switch (kind->op) {
	case REF_SWITCH:
		seat->task = kind->traits & NAMES_TASK ? slot_of(stage, act.target) : REF_IDLE_TASK;
		action->subject = seat->task;
		if (seat->task != REF_IDLE_TASK)
			seat->loaded_mm = stage->tasks[seat->task].mm;
		break;
	case REF_FORK:
		spawn(stage, act, action);
		break;
	case REF_WHOLE_EXEC:
		exec(stage, act, action);
		break;
	case REF_EXIT:
		stage->tasks[seat->task].name = 0;
		release_mm(stage, stage->tasks[seat->task].mm);
		break;
	case REF_SECCOMP:
		install(stage, action);
		break;
	case REF_JIT_LOAD:
	case REF_JIT_FREE:
		stage->programs[act.target] = kind->op == REF_JIT_LOAD;
		break;
	case REF_CPU_OFFLINE:
	case REF_CPU_ONLINE:
	case REF_DROP:
		seat->is_offline = kind->op == REF_CPU_OFFLINE;
		seat->loaded_mm = 0;
		break;
	default:
		break;
	}
}

struct ref_action stage_take(struct stage *stage, struct act act)
{
	const struct act_kind *kind = &act_kinds[act.kind];
	struct seat *seat = &stage->cpus[act.cpu];
	const enum ref_entry way_in = kind->entry ? kind->entry : REF_SYSCALL;
	struct ref_action action = {
		.from = REF_AS_IT_IS,
		.which = kind->which,
		.value = kind->op == REF_IDLE ? act.target : kind->value,
		.op = (uint8_t)kind->op,
		.cpu = act.cpu,
		.subject = kind->traits & NAMES_NUMBER ? act.target : seat->task,
		.entry = (uint8_t)(seat->in_user_mode ? way_in : REF_IN_KERNEL),
		.returns = !(kind->traits & (STAYS_IN_KERNEL | ONLY_IN_IDLE)),
	};

	move_players(stage, act, &action);
	seat->in_user_mode = action.returns;
	return action;
}

char *act_story(const struct stage *stage, struct act act, bool names_cpus)
{
	const struct act_kind *kind = &act_kinds[act.kind];
	const uint8_t running = stage->cpus[act.cpu].task;
	GString *text = g_string_new(NULL);

	for (const char *letter = kind->story; *letter; letter++) {
		if (*letter == '~')
			g_string_append(text, !names_cpus ? "The CPU"
					      : act.cpu	  ? "CPU 1"
							  : "CPU 0");
		else if (*letter == '@' &&
			 (running == REF_IDLE_TASK || !stage->tasks[running].name))
			g_string_append(text, "a kernel thread");
		else if (*letter == '@')
			append_name(text, stage->tasks[running].name);
		else if (*letter == '#' && (kind->traits & NAMES_NUMBER))
			g_string_append_printf(text, "%u", act.target);
		else if (*letter == '#')
			append_name(text,
				    kind->op == REF_FORK ? child_name(stage, act) : act.target);
		else
			g_string_append_c(text, *letter);
	}
	if (names_cpus && kind->story[0] != '~')
		g_string_append_printf(text, ", on CPU %u", act.cpu);
	return g_string_free(text, FALSE);
}

/* "[cpu1:]WORD", where the word may be ">B1", or end in a number as in "free(1)". */
static bool parse_act(const char *text, struct act *act, GError **error)
{
	const char *words[G_N_ELEMENTS(act_kinds)] = { NULL };
	g_auto(GStrv) parts = g_regex_split_simple(
		"^(?:cpu([01]):)?(?:>([a-h])([0-7]?)|(.*?)(?:\\([VP]?([0-9])\\))?)$", text,
		G_REGEX_CASELESS | G_REGEX_RAW, 0);
	const guint count = g_strv_length(parts);
	guint index = 0;

	*act = (struct act){ .cpu = count > 1 && parts[1][0] == '1' };
	if (count > 3 && *parts[2]) {
		act->target = name_of((uint32_t)(g_ascii_toupper(*parts[2]) - 'A'),
				      *parts[3] ? (uint32_t)(*parts[3] - '0') : 0);
		return true;
	}
	for (size_t i = 0; act_kinds[i + 1].word; i++)
		words[i] = act_kinds[i + 1].word;
	if (!choose("step", count > 4 ? parts[4] : text, words, &index, error))
		return false;
	act->kind = (uint8_t)(index + 1);
	act->target = count > 5 && *parts[5] ? (uint8_t)(*parts[5] - '0') : 0;
	return !act->target || (act_kinds[act->kind].traits & NAMES_NUMBER) ||
	       fail(error, "'%s' takes no number", act_kinds[act->kind].word);
}

GArray *acts_parse(const char *text, GError **error)
{
	g_autoptr(GArray) acts = g_array_new(FALSE, FALSE, sizeof(struct act));
	g_auto(GStrv) pieces = g_strsplit_set(text, " \t\r", -1);
	g_autofree char *squeezed = g_strjoinv("", pieces);
	g_auto(GStrv) words = g_strsplit_set(squeezed, ",;\n", -1);

	for (char **word = words; *word; word++) {
		struct act act;

		/* The two CPUs are siblings whether or not a sequence of verify's says so. */
		if (!**word || g_str_has_prefix(*word, "smt"))
			continue;
		if (!parse_act(*word, &act, error))
			return NULL;
		g_array_append_val(acts, act);
	}
	return g_steal_pointer(&acts);
}

char *act_text(struct act act)
{
	const struct act_kind *kind = &act_kinds[act.kind];
	GString *text = g_string_new(act.cpu ? "cpu1:" : "");

	g_string_append(text, kind->word);
	if (kind->traits & NAMES_TASK)
		append_name(text, act.target);
	if (kind->traits & NAMES_NUMBER)
		g_string_append_printf(text, "(%u)", act.target);
	return g_string_free(text, FALSE);
}

char *acts_text(const GArray *acts)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < acts->len; i++) {
		g_autofree char *word = act_text(g_array_index(acts, struct act, i));

		g_string_append_printf(text, "%s%s", i ? ", " : "", word);
	}
	return g_string_free(text, FALSE);
}
