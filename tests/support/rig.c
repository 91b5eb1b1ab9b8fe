#include "tests/support/rig.h"

#include <string.h>

#define COMMON_FEATURES                                                                     \
	.ibpb = true, .stibp = true, .ibrs = true, .ssbd = true, .ssbd_in_spec_ctrl = true, \
	.smt = true

const struct hardware rig_amd = { COMMON_FEATURES };
const struct hardware rig_amd_retbleed = { COMMON_FEATURES, .retbleed = true, .srso = true };
const struct hardware rig_amd_auto_ibrs = { COMMON_FEATURES, .eibrs = true };
const struct hardware rig_amd_stibp_always = { COMMON_FEATURES, .stibp_always_on = true };
const struct hardware rig_intel_retbleed = { COMMON_FEATURES, .intel = true, .retbleed = true };
const struct hardware rig_intel_eibrs = { COMMON_FEATURES, .intel = true, .eibrs = true };

/* A task with the storage that it points to. */
struct member {
	struct task task;
	struct process process; /* unused unless the task is the first of its process */
	struct ibpb_thread flags[MAX_ROWS];
};

#define REQUEST(control, argument)                                                      \
	{                                                                               \
		.kind = STEP_PRCTL_SET, .which = IBPB_PR_##control, .value = (argument) \
	}

static const struct {
	const char *word;
	struct step step;
} simple_words[] = {
	{ "ENABLE", REQUEST(INDIRECT_BRANCH, IBPB_PR_ENABLE) },
	{ "DISABLE", REQUEST(INDIRECT_BRANCH, IBPB_PR_DISABLE) },
	{ "FORCE", REQUEST(INDIRECT_BRANCH, IBPB_PR_FORCE_DISABLE) },
	{ "ssb-enable", REQUEST(STORE_BYPASS, IBPB_PR_ENABLE) },
	{ "ssb-disable", REQUEST(STORE_BYPASS, IBPB_PR_DISABLE) },
	{ "ssb-force", REQUEST(STORE_BYPASS, IBPB_PR_FORCE_DISABLE) },
	{ "ssb-noexec", REQUEST(STORE_BYPASS, IBPB_PR_DISABLE_NOEXEC) },
	{ "l1d-enable", REQUEST(L1D_FLUSH, IBPB_PR_ENABLE) },
	{ "default", REQUEST(IBPB_MODE, IBPB_MODE_DEFAULT) },
	{ "sandbox", REQUEST(IBPB_MODE, IBPB_MODE_SANDBOX) },
	{ "protect", REQUEST(IBPB_MODE, IBPB_MODE_PROTECT) },
	{ "seccomp", { .kind = STEP_SECCOMP } },
	{ "seccomp-allow", { .kind = STEP_SECCOMP, .value = SECCOMP_SPEC_ALLOW } },
	{ "tsync", { .kind = STEP_SECCOMP, .value = SECCOMP_TSYNC } },
	{ "tsync-allow", { .kind = STEP_SECCOMP, .value = SECCOMP_TSYNC | SECCOMP_SPEC_ALLOW } },
	{ "exit", { .kind = STEP_EXIT } },
	{ "drop", { .kind = STEP_MM_DROP } },
	{ "online", { .kind = STEP_CPU_ONLINE } },
	{ "offline", { .kind = STEP_CPU_OFFLINE } },
	{ "hotplug", { .kind = STEP_CPU_ONLINE, .value = AFTER_HOTPLUG } },
	{ "wake", { .kind = STEP_IDLE_EXIT } },
	{ "enter", { .kind = STEP_KERNEL_ENTRY } },
	{ "return", { .kind = STEP_USER_RETURN } },
	{ "KVM_RUN", { .kind = STEP_KVM_RUN } },
	{ "vm-entry", { .kind = STEP_VM_ENTRY, .value = GUEST_AS_HOST } },
	{ "nested-exit", { .kind = STEP_NESTED_EXIT } },
	{ "vm-exit", { .kind = STEP_VM_EXIT } },
};

static void observe(void *data, const struct engine *engine, const struct step *step,
		    const struct outcome *outcome)
{
	Rig *rig = data;

	for_each_row(row, engine->all_rows) {
		struct rig_counts *counts = &rig->counts[row];

		counts->ibpb[outcome->cause] += outcome->barriers >> row & 1;
		counts->hook = counts->ibpb[CAUSE_SWITCH];
		counts->prctl = counts->ibpb[CAUSE_PRCTL];
		for (uint32_t extra = 0; extra < EXTRA_COUNT; extra++)
			counts->extras[extra] += engine->exchanges[row].extras[extra];
		counts->writes += engine->exchanges[row].spec_ctrl_writes;
		counts->exposures += outcome->entered_exposure >> row & 1;
	}
	if (rig->observer)
		rig->observer(rig->observer_data, engine, step, outcome);
}

int32_t rig_step(Rig *rig, struct step step)
{
	step.cpu = rig->cpu;
	engine_step(rig->engine, &step);
	return rig->engine->exchanges[0].result;
}

uint32_t rig_msr(const Rig *rig)
{
	const struct cpu *cpu = &rig->engine->cpus[rig->cpu];

	return spec_ctrl_msr(&cpu->rows[0], &cpu->hosts[0]);
}

uint32_t rig_cache(const Rig *rig)
{
	return rig->engine->cpus[rig->cpu].rows[0].spec_ctrl;
}

int32_t rig_set(Rig *rig, uint64_t which, uint64_t value)
{
	return rig_step(rig,
			(struct step){ .kind = STEP_PRCTL_SET, .which = which, .value = value });
}

int32_t rig_get(Rig *rig, uint64_t which)
{
	return rig_step(rig, (struct step){ .kind = STEP_PRCTL_GET, .which = which });
}

static struct task *find_task(const Rig *rig, const char *name, size_t length)
{
	for (guint i = 0; i < rig->members->len; i++) {
		struct member *member = rig->members->pdata[i];

		if (strncmp(member->task.name.text, name, length) == 0)
			return &member->task;
	}
	return NULL;
}

struct task *rig_task(const Rig *rig, const char *name)
{
	return find_task(rig, name, NAME_SIZE);
}

/* Without a process, the task starts one. */
static struct task *add_task(Rig *rig, const char *name, ibpb_mm mm, struct process *process)
{
	struct member *member = g_new0(struct member, 1);

	member->task = (struct task){ .mm = mm, .cpu = NO_CPU, .flags = member->flags };
	g_strlcpy(member->task.name.text, name, NAME_SIZE);
	process_add_thread(process ? process : &member->process, &member->task);
	g_ptr_array_add(rig->members, member);
	return &member->task;
}

static enum role role_by_name(const char *name)
{
	if (strchr("VW", name[0]) || g_str_equal(name, "a1"))
		return ROLE_FLAGGED;
	if (strchr("ST", name[0]))
		return ROLE_SANDBOX;
	return strchr("GH", name[0]) ? ROLE_PROTECT : ROLE_PLAIN;
}

static struct task *task_named(Rig *rig, const char *name)
{
	if (g_str_equal(name, "idle"))
		return &rig->engine->idle;

	struct task *task = rig_task(rig, name);

	if (task)
		return task;
	/* Or a misspelt word would pass for a plain process. */
	if (strlen(name) > 2)
		g_error("unknown word in a script: %s", name);

	const struct task *sibling = find_task(rig, name, 1);
	const enum role role = role_by_name(name);

	if (sibling)
		task = add_task(rig, name, sibling->mm, sibling->process);
	else
		task = add_task(rig, name, name[0] == 'k' ? IBPB_MM_NONE : ++rig->last_mm, NULL);
	if (role != ROLE_PLAIN)
		rig_step(rig, (struct step){ .kind = STEP_PRESET,
					     .task = task,
					     .preset = preset_for_role(role) });
	return task;
}

static void clone_task(Rig *rig, const char *word)
{
	const struct task *parent = rig->engine->cpus[rig->cpu].current;
	const ibpb_mm mm = g_str_has_prefix(word, "fork:") ? ++rig->last_mm : parent->mm;
	struct process *process = g_str_has_prefix(word, "thread:") ? parent->process : NULL;
	struct task *child = add_task(rig, strchr(word, ':') + 1, mm, process);

	rig_step(rig, (struct step){ .kind = STEP_FORK, .task = child });
}

static void play_word(Rig *rig, const char *word)
{
	for (size_t i = 0; i < G_N_ELEMENTS(simple_words); i++) {
		if (g_str_equal(word, simple_words[i].word)) {
			rig_step(rig, simple_words[i].step);
			return;
		}
	}
	if (g_str_equal(word, "|")) {
		memset(rig->counts, 0, sizeof(rig->counts));
	} else if (g_str_has_prefix(word, "cpu")) {
		rig->cpu = (uint32_t)g_ascii_digit_value(word[3]);
	} else if (g_str_equal(word, "exec")) {
		rig_step(rig, (struct step){ .kind = STEP_EXEC, .mm = ++rig->last_mm });
		rig_step(rig, (struct step){ .kind = STEP_NEW_IMAGE });
	} else if (g_str_has_prefix(word, "join")) {
		engine_join_domain(rig->engine, (struct step){ .cpu = rig->cpu },
				   rig->engine->cpus[rig->cpu].current->process,
				   (ibpb_domain)g_ascii_digit_value(word[4]));
	} else if (g_str_equal(word, "patch")) {
		rig_step(rig, (struct step){ .kind = STEP_CODE_PATCH });
		rig_step(rig, (struct step){ .kind = STEP_CODE_PATCH });
	} else if (strchr(word, ':')) {
		clone_task(rig, word);
	} else {
		rig_step(rig, (struct step){ .kind = STEP_SWITCH, .task = task_named(rig, word) });
	}
}

void rig_play(Rig *rig, const char *script)
{
	g_auto(GStrv) words = g_strsplit(script, " ", -1);

	for (char **word = words; *word; word++)
		if (**word)
			play_word(rig, *word);
}

Rig *rig_new(struct rig_setup setup, const char *script)
{
	const struct kernel_version *version = setup.version ? setup.version : &linux_6_1;
	const struct hardware *hardware = setup.hardware ? setup.hardware : &rig_amd;
	Rig *rig = g_new0(Rig, 1);
	struct engine_setup engine = {
		.threat = setup.threat,
		.seccomp_opts_in = setup.seccomp_opts_in,
		.observer = observe,
		.observer_data = rig,
	};

	if (!setup.policies[0])
		setup.policies[0] = &policy_prctl;
	for (; engine.rows < G_N_ELEMENTS(setup.policies) && setup.policies[engine.rows];
	     engine.rows++) {
		const struct ibpb_policy *policy = setup.policies[engine.rows];

		rig->kernels[engine.rows] =
			rig_boot(policy, version, hardware,
				 setup.cmdline ? setup.cmdline : policy_boot_options(policy));
		engine.kernels[engine.rows] = &rig->kernels[engine.rows];
	}
	rig->floor = engine.rows++;
	rig->members = g_ptr_array_new_with_free_func(g_free);
	rig->engine = engine_new(&engine);
	engine_reserve_cpus(rig->engine, RIG_CPUS);
	engine_join_core(rig->engine, 1, 0);
	rig_play(rig, "cpu3 online cpu2 online cpu1 online cpu0 online");
	rig_play(rig, script);
	return rig;
}

void rig_free(Rig *rig)
{
	engine_free(rig->engine);
	g_ptr_array_unref(rig->members);
	g_free(rig);
}

struct rig_counts rig_count(struct rig_setup setup, const char *script)
{
	g_autoptr(Rig) rig = rig_new(setup, script);

	return rig->counts[0];
}

struct kernel rig_boot(const struct ibpb_policy *policy, const struct kernel_version *version,
		       const struct hardware *hardware, const char *options)
{
	struct cmdline cmdline = { 0 };

	cmdline_add(&cmdline, options);
	return kernel_boot(policy, version, hardware, &cmdline);
}
