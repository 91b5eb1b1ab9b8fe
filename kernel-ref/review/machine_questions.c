#include "kernel-ref/review/machine_questions.h"

#include "kernel-ref/review/interview.h"

static const struct named_cpu skylake = { "skylake", "skylake" };
static const struct named_cpu skylake_x = { "skylake-x", "skylake-server" };
static const struct named_cpu icelake_x = { "icelake-x", "ice-lake-server" };
static const struct named_cpu no_pbrsb = { "intel-eibrs", "broadwell +eibrs +retbleed" };
static const struct named_cpu no_controls = {
	"intel-no-microcode", "broadwell -ibpb -stibp -ibrs -ssbd -ssbd_in_spec_ctrl"
};
static const struct named_cpu zen_2 = { "zen2", "zen2 -ibpb_no_ret" };
static const struct named_cpu zen_3 = { "zen3", "zen3" };
static const struct named_cpu zen_5 = { "zen5-server", "zen5-server" };
static const struct named_cpu zen_4 = { "zen4", "zen4" };

struct setting {
	const struct named_cpu *cpu;
	const char *cmdline;
};

static const struct setting idle_settings[] = {
	{ &skylake, "quiet" },
	{ &skylake, "intel_idle.ibrs_off" },
	{ &skylake, "intel_idle.max_cstate=4" },
	{ &skylake_x, "quiet" },
	{ &skylake_x, "intel_idle.ibrs_off=1" },
	{ &skylake_x, "intel_idle.ibrs_off=0" },
	{ &skylake_x, "intel_idle.ibrs_off=1 intel_idle.max_cstate=1" },
	{ &skylake_x, "intel_idle.max_cstate=0" },
	{ &skylake_x, "spectre_v2_user=on spec_store_bypass_disable=on" },
	{ &skylake_x, "intel_idle.ibrs_off=1 nosmt" },
	{ &skylake_x, "intel_idle.ibrs_off=1 retbleed=off" },
	{ &icelake_x, "intel_idle.ibrs_off=1" },
	{ &icelake_x, "spectre_v2=ibrs" },
	{ &icelake_x, "spectre_v2=ibrs intel_idle.ibrs_off=1" },
};

static const struct setting hotplug_settings[] = {
	{ &skylake_x, "quiet" },
	{ &skylake_x, "spec_store_bypass_disable=on" },
	{ &skylake_x, "retbleed=off" },
	{ &icelake_x, "quiet" },
	{ &zen_2, "spec_store_bypass_disable=on retbleed=off" },
};

static const struct setting guest_settings[] = {
	{ &skylake_x, "quiet" },
	{ &skylake_x, "retbleed=off" },
	{ &skylake_x, "retbleed=stuff" },
	{ &skylake_x, "retbleed=ibpb" },
	{ &skylake_x, "retbleed=ibpb spectre_v2=retpoline" },
	{ &skylake_x, "retbleed=unret spectre_v2=retpoline" },
	{ &skylake_x, "spectre_v2=retpoline,lfence" },
	{ &skylake_x, "spectre_v2=off" },
	{ &skylake_x, "spectre_v2_user=off" },
	{ &skylake_x, "vmscape=off" },
	{ &icelake_x, "quiet" },
	{ &icelake_x, "spectre_v2=eibrs,retpoline" },
	{ &icelake_x, "spectre_v2=eibrs,lfence" },
	{ &icelake_x, "spectre_v2=retpoline" },
	{ &icelake_x, "spectre_v2=ibrs" },
	{ &icelake_x, "vmscape=force" },
	{ &icelake_x, "mitigations=off" },
	{ &no_pbrsb, "quiet" },
	{ &no_pbrsb, "retbleed=ibpb" },
	{ &no_controls, "quiet" },
	{ &zen_2, "quiet" },
	{ &zen_2, "retbleed=ibpb" },
	{ &zen_2, "retbleed=ibpb spectre_v2=off" },
	{ &zen_2, "retbleed=ibpb mitigations=off" },
	{ &zen_2, "spectre_v2=retpoline,lfence" },
	{ &zen_2, "spec_rstack_overflow=ibpb" },
	{ &zen_2, "spec_rstack_overflow=ibpb nosmt" },
	{ &zen_2, "spec_rstack_overflow=ibpb nosmt=force" },
	{ &zen_2, "spec_rstack_overflow=ibpb-vmexit" },
	{ &skylake_x, "spectre_v2=on" },
	{ &skylake_x, "mitigations=auto,no_user_user" },
	{ &skylake_x, "mitigations=auto,no_guest_host" },
	{ &skylake_x, "mitigations=auto,no_user_user,no_guest_guest" },
	{ &skylake_x, "mitigations=auto,no_user_kernel,no_guest_host" },
	{ &zen_3, "quiet" },
	{ &zen_3, "spec_rstack_overflow=ibpb" },
	{ &zen_5, "quiet" },
	{ &zen_4, "quiet" },
	{ &zen_4, "spectre_v2=retpoline" },
	{ &zen_4, "spectre_v2=eibrs,retpoline" },
	{ &zen_4, "spectre_v2=eibrs,lfence" },
	{ &zen_4, "spec_rstack_overflow=ibpb nosmt=force" },
	{ &zen_4, "spec_rstack_overflow=ibpb-vmexit" },
};

static void take(struct interview *interview, struct step step, const char *detail)
{
	engine_step(interview->world->engine, &step);
	interview_note(interview, step_kinds[step.kind].name, detail);
}

/* Plays moves that make one reply together. If `detail` is NULL, they only set the scene. */
static void play(struct interview *interview, const char *text, const char *detail)
{
	interview_play(interview, text, false);
	if (detail)
		interview_note(interview, "a switch", detail);
	interview->reply = (struct reply){ 0 };
}

static const struct idle_rules *idle_rules(const struct interview *interview)
{
	return &interview->world->engine->setup.kernels[0]->idle;
}

static void list_idle_states(const struct interview *interview)
{
	const struct idle_rules *idle = idle_rules(interview);
	GString *text = g_string_new(NULL);

	for (const struct idle_state *state = idle->states; state < idle->states + idle->count;
	     state++)
		g_string_append_printf(text, "%s%s,%u,%u%s", text->len ? " " : "", state->name,
				       state->exit_us, state->residency_us,
				       state->drops_mm ? ",T" : "");
	interview->answer->idle_states = g_string_free(text, FALSE);
}

static void stay(struct interview *interview, uint32_t state)
{
	const char *name = idle_rules(interview)->states[state].name;

	take(interview, (struct step){ .kind = STEP_IDLE_ENTER, .value = state }, name);
	take(interview, (struct step){ .kind = STEP_IDLE_EXIT }, name);
}

static void ask_idle(struct interview *interview)
{
	list_idle_states(interview);
	play(interview, ">idle", NULL);
	for (uint32_t state = 0; state < idle_rules(interview)->count; state++)
		stay(interview, state);
	take(interview, (struct step){ .kind = STEP_CPU_OFFLINE, .cpu = 1 }, NULL);
}

/* The deepest state, while the sibling is away and once it is back. */
static void ask_hotplug(struct interview *interview)
{
	const uint32_t deepest = idle_rules(interview)->count - 1;

	play(interview, ">idle", NULL);
	take(interview, (struct step){ .kind = STEP_CPU_OFFLINE, .cpu = 1 }, NULL);
	stay(interview, deepest);
	take(interview, (struct step){ .kind = STEP_CPU_ONLINE, .cpu = 1, .value = AFTER_HOTPLUG },
	     NULL);
	stay(interview, deepest);
}

static void run_guest(struct interview *interview, uint64_t spec_ctrl, const char *detail)
{
	take(interview, (struct step){ .kind = STEP_VM_ENTRY, .value = spec_ctrl }, detail);
	take(interview, (struct step){ .kind = STEP_VM_EXIT }, detail);
}

static void visit_user_mode(struct interview *interview, const char *detail)
{
	take(interview, (struct step){ .kind = STEP_USER_RETURN }, detail);
	take(interview, (struct step){ .kind = STEP_KERNEL_ENTRY }, NULL);
}

static void load_vcpu(struct interview *interview, const char *detail)
{
	engine_step(interview->world->engine, &(struct step){ .kind = STEP_KVM_RUN });
	interview_note(interview, step_kinds[STEP_VCPU_LOAD].name, detail);
}

static void reuse_jit_memory(struct interview *interview)
{
	struct jit_image filter = { .size = 1, .classic = true };

	engine_step(interview->world->engine, &(struct step){ .kind = STEP_JIT_FREE });
	take(interview, (struct step){ .kind = STEP_JIT_ALLOC, .image = &filter }, "after a free");
}

static void ask_guest(struct interview *interview)
{
	play(interview, "fork", NULL);
	load_vcpu(interview, "the CPU's first");
	run_guest(interview, GUEST_AS_HOST, "the guest has the host's SPEC_CTRL");
	run_guest(interview, IBPB_SPEC_CTRL_SSBD, "the guest has SSBD");
	visit_user_mode(interview, "after a guest");
	visit_user_mode(interview, "the second after a guest");
	load_vcpu(interview, "the same again");
	run_guest(interview, 0, "the guest has 0");
	take(interview, (struct step){ .kind = STEP_NESTED_EXIT }, NULL);
	play(interview, ">B", "to a thread without a vCPU");
	visit_user_mode(interview, "after another task's guest");
	load_vcpu(interview, "another vCPU");
	play(interview, ">A", "to a vCPU after another");
	play(interview, ">idle", NULL);
	play(interview, "cpu1:>A", "to a vCPU that has migrated");
	play(interview, "cpu1:>idle", NULL);
	play(interview, ">A", "to a vCPU that comes back");
	/* The host's value now comes from the thread's flag. */
	play(interview, "DISABLE", NULL);
	visit_user_mode(interview, "of a flagged thread");
	load_vcpu(interview, "of a flagged thread");
	run_guest(interview, 0, "the guest has 0, and its thread is flagged");
	reuse_jit_memory(interview);
}

static void ask_each(GPtrArray *answers, const struct booter *booter, const char *topic,
		     void (*ask)(struct interview *), const struct setting *settings, size_t count)
{
	for (const struct setting *setting = settings; setting < settings + count; setting++) {
		const struct hardware hardware = hardware_of(setting->cpu->variation);
		const struct kernel kernel = booter->boot(booter, &hardware, setting->cmdline);
		struct interview interview;

		interview_begin(&interview, answers, &kernel,
				g_strdup_printf("%s on %s with %s", topic, setting->cpu->name,
						setting->cmdline));
		interview.answer->independent = true;
		ask(&interview);
		world_free(interview.world);
	}
}

void ask_machine_questions(GPtrArray *answers, const struct booter *booter)
{
	ask_each(answers, booter, "idle", ask_idle, idle_settings, G_N_ELEMENTS(idle_settings));
	ask_each(answers, booter, "hotplug", ask_hotplug, hotplug_settings,
		 G_N_ELEMENTS(hotplug_settings));
	ask_each(answers, booter, "guests", ask_guest, guest_settings,
		 G_N_ELEMENTS(guest_settings));
}
