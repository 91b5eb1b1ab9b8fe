#include "sim/setup/caveats.h"

#include "sim/base/text.h"
#include "sim/trace/infer/labels.h"

struct subject {
	const struct traced_boot *boot;
	const struct machine *machine;
	const struct kernel_version *version;
	struct replay_request *request;
	rowset all;
	rowset recorded;
	rowset kept;   /* the policies' rows without --boot, on what the traced boot selected */
	rowset booted; /* those with it */
};

static struct subject subject_of(const struct traced_boot *boot,
				 const struct kernel_version *version,
				 struct replay_request *request)
{
	struct subject subject = { boot, boot->machine, version, request,
				   .all = (1U << request->row_count) - 1 };

	for (uint32_t i = 0; i < request->row_count; i++) {
		const struct row *row = &request->rows[i];

		if (row->is_recorded)
			subject.recorded |= 1U << i;
		else if (!row->is_floor)
			*(row->boot ? &subject.booted : &subject.kept) |= 1U << i;
	}
	return subject;
}

G_GNUC_PRINTF(4, 5)
static struct caveat *add(const struct subject *subject, rowset rows, enum accuracy accuracy,
			  const char *format, ...)
{
	GArray *caveats = subject->request->caveats;
	va_list arguments;

	va_start(arguments, format);
	g_array_append_vals(
		caveats,
		&(struct caveat){ g_strdup_vprintf(format, arguments), rows, .accuracy = accuracy },
		1);
	va_end(arguments);
	return &g_array_index(caveats, struct caveat, caveats->len - 1);
}

static bool is_before_user_modes(const struct traced_boot *boot)
{
	return !spectre_v2_claims(boot, IBPB_CLAIMS | STIBP_CLAIMS) &&
	       spectre_v2_claims(boot, CLAIM(NO_MODES) | CLAIM(OLD_WORDING));
}

/* Returns whether anything can be said of the kernel that ran. */
static bool check_kernel(const struct subject *subject)
{
	const struct traced_boot *boot = subject->boot;
	const struct machine *machine = subject->machine;
	const char *foreign = machine_foreign_sign(machine);
	const rowset what_ifs = subject->all & ~subject->recorded;

	if (foreign) {
		add(subject, subject->recorded, ACCURACY_UNKNOWN,
		    "Only the x86 kernel is modelled, on CPUs of Intel and AMD, and the traced "
		    "machine has '%s'.",
		    foreign);
		add(subject, what_ifs, ACCURACY_ESTIMATED,
		    "The traced machine is not an x86 of Intel or AMD ('%s'). These rows are what "
		    "such a CPU would do on its schedule.",
		    foreign)
			->bounded = what_ifs;
		return false;
	}

	const bool too_old = machine_shows(machine, FLAW_SPECTRE_V2) && is_before_user_modes(boot);

	if (too_old)
		add(subject, subject->recorded, ACCURACY_UNKNOWN,
		    "By its spectre_v2 line, the traced kernel is older than the user modes of "
		    "Linux 4.20. It chose its barriers by a rule that is not modelled.");
	if (!machine->release)
		add(subject, subject->recorded, ACCURACY_ESTIMATED,
		    "Nothing names the traced kernel's release, so Linux %s stands in.",
		    boot->version.name)
			->bounded = subject->recorded;
	else if (!boot->version_matches)
		add(subject, subject->all, ACCURACY_ESTIMATED,
		    "The traced kernel, %s, is not one of the modelled series. The nearest is %s.",
		    machine->release, boot->version.name)
			->bounded = what_ifs;
	if (!boot->shows_modes && !machine->simulated)
		add(subject, subject->recorded, ACCURACY_ESTIMATED,
		    "The machine file does not show the modes in spectre_v2, so they are read from "
		    "cmdline.")
			->bounded = subject->recorded;
	return !too_old;
}

static void check_lines(const struct subject *subject)
{
	const struct machine *machine = subject->machine;
	const rowset kernels = subject->recorded | subject->kept | subject->booted;

	for (uint32_t flaw = 0; flaw < MODELLED_FLAWS; flaw++) {
		/*
		 * No barrier depends on the one, and those of the other are then left out by name.
		 */
		const bool harmless = flaw == FLAW_STORE_BYPASS || flaw == FLAW_VMSCAPE;
		const bool hides_ibpb =
			flaw == FLAW_SPECTRE_V2 && !spectre_v2_claims(subject->boot, IBPB_CLAIMS);

		if (!machine->flaws[flaw].text || machine_shows(machine, flaw))
			continue;

		g_autofree char *text = g_strdup_printf(
			"The %s line of the machine file has words that are not known: '%.200s'.",
			flaw_names[flaw], machine->flaws[flaw].text);

		if (hides_ibpb)
			add(subject, subject->recorded, ACCURACY_UNKNOWN, "%s", text);
		add(subject, kernels, harmless ? ACCURACY_EXACT : ACCURACY_ESTIMATED,
		    "%s The model goes by the rest of the file.", text);
	}
}

/*
 * Booting the model must give the machine's own lines, or there is something that it does not know.
 */
static void check_boots(const struct subject *subject)
{
	const struct traced_boot *boot = subject->boot;
	const struct platform again = { &boot->version, boot->fresh.hardware, boot->cmdline };
	const uint32_t unreachable = traced_boot_contradiction(boot, &boot->recorded);
	const uint32_t unexplained =
		subject->machine->cmdline && !subject->machine->family_is_amended
			? traced_boot_contradiction(boot, &again)
			: FLAWS;

	if (unreachable < FLAWS)
		add(subject, subject->recorded | subject->kept, ACCURACY_ESTIMATED,
		    "No boot of the model shows the machine file's %s line together with the rest "
		    "of the file, so the nearest stands in.",
		    flaw_names[unreachable]);
	if (unexplained < FLAWS)
		add(subject, subject->booted, ACCURACY_ESTIMATED,
		    "With the machine's own command line the model would show another %s line. The "
		    "traced kernel may be built or patched so that it selects otherwise.",
		    flaw_names[unexplained]);
}

static bool issue_same_barriers(const struct kernel *one, const struct kernel *other)
{
	return one->config.ibpb == other->config.ibpb &&
	       one->entry_barrier == other->entry_barrier && one->bpf_stage == other->bpf_stage;
}

/* The rows whose choices, and whose barriers too, would differ on another CPU. */
static void compare_boots(const struct subject *subject, const struct hardware *cpu,
			  rowset *choices, rowset *barriers)
{
	const struct platform platform = { subject->version, .hardware = *cpu };

	for_each_row(i, subject->booted) {
		const struct row *row = &subject->request->rows[i];
		const struct kernel other =
			platform_boot(&platform, row->kernel.policy, row->cmdline);

		*choices |= (rowset)!kernels_choose_alike(&row->kernel, &other) << i;
		*barriers |= (rowset)!issue_same_barriers(&row->kernel, &other) << i;
	}
}

/* A feature is unknown if the machine would show the same lines with it and without it. */
static void check_unknown_features(const struct subject *subject)
{
	static const struct {
		const char *name;
		uint32_t flaw; /* whose line would settle it */
	} features[] = { { "eibrs", FLAWS },
			 { "stibp", FLAWS },
			 { "retbleed", FLAW_RETBLEED },
			 { "srso", FLAW_SRSO },
			 { "mds", FLAW_MDS } };
	const struct traced_boot *boot = subject->boot;
	struct hardware given = subject->machine->features_given;
	const char *names[G_N_ELEMENTS(features) + 1] = { NULL };
	uint32_t count = 0;
	rowset barriers = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(features); i++) {
		const struct cpu_feature *feature = cpu_feature_named(features[i].name);
		struct platform flipped = { &boot->version, boot->fresh.hardware, boot->cmdline };
		const bool is_shown = features[i].flaw < FLAWS
					      ? machine_shows(subject->machine, features[i].flaw)
					      : machine_has_flag(subject->machine, "ibpb");
		const struct hardware *cpu = &flipped.hardware;
		rowset choices = 0;

		*feature_in(&flipped.hardware, feature) ^= true;
		/* Each maker has its own flaws, and PBRSB is a flaw of eIBRS. */
		if (is_shown || *feature_in(&given, feature) ||
		    (cpu->intel ? cpu->srso : cpu->mds) || (cpu->pbrsb && !cpu->eibrs) ||
		    traced_boot_contradiction(boot, &flipped) < FLAWS)
			continue;
		compare_boots(subject, cpu, &choices, &barriers);
		if (choices)
			names[count++] = features[i].name;
	}

	g_autofree char *list = text_list(names);

	if (count)
		add(subject, barriers ? barriers : subject->booted,
		    barriers ? ACCURACY_ESTIMATED : ACCURACY_EXACT,
		    "What --boot selects depends on whether the CPU has %s, which nothing shows. "
		    "Name its family with --set cpu.microarchitecture=NAME.",
		    list);
}

static void check_what_ifs(const struct subject *subject)
{
	const struct traced_boot *boot = subject->boot;
	const struct machine *machine = subject->machine;
	g_autofree char *traced_options = cmdline_text(&boot->cmdline);
	rowset with_ibpb = 0;

	for_each_row(row, subject->kept)
		with_ibpb |=
			(rowset)(subject->request->rows[row].kernel.config.ibpb != IBPB_SCOPE_NONE)
			<< row;
	if (machine->family_is_amended) {
		add(subject, subject->kept | subject->booted, ACCURACY_EXACT,
		    "The policies' rows are booted on a %s with all its features, as --set asks, "
		    "whatever the traced CPU had.",
		    machine->microarchitecture->name);
	} else if (!boot->fresh.hardware.ibpb) {
		add(subject, with_ibpb, ACCURACY_ESTIMATED,
		    "The traced CPU has no IBPB. These rows are what a CPU that has IBPB would do.")
			->bounded = with_ibpb;
		add(subject, subject->booted, ACCURACY_EXACT,
		    "The traced CPU has no IBPB, so no boot option gives it a barrier.");
	}
	if (*traced_options)
		add(subject, subject->booted, ACCURACY_EXACT,
		    "--boot starts from an empty command line, without the traced boot's %s.",
		    traced_options);
	if (labels_give_roles(subject->request->labels))
		add(subject, subject->recorded, ACCURACY_EXACT,
		    "With labels, `recorded` is the traced kernel's rule on a what-if, and not "
		    "what that kernel did. No probe judges it.");
	if (!machine_family(machine))
		check_unknown_features(subject);
}

void caveats_of_machine(const struct traced_boot *boot, const struct kernel_version *version,
			struct replay_request *request)
{
	enum {
		MOST_SHOWN = 5
	};
	const struct subject subject = subject_of(boot, version, request);
	const GPtrArray *unread = boot->machine->unread;

	for (guint i = 0; i < MIN(unread->len, MOST_SHOWN); i++)
		add(&subject, subject.all, ACCURACY_EXACT,
		    "Line %s of the machine file is not known, and is not read%s.",
		    (const char *)unread->pdata[i],
		    i == MOST_SHOWN - 1 && unread->len > MOST_SHOWN ? "; nor are some later ones"
								    : "");
	if (check_kernel(&subject)) {
		check_lines(&subject);
		check_boots(&subject);
	}
	check_what_ifs(&subject);
}

static bool would_boot_otherwise(const struct subject *subject,
				 const struct microarchitecture *family)
{
	const struct hardware cpu = cpu_of_family(subject->machine, family);
	bool differs = false;

	for_each_row(i, subject->recorded | subject->kept | subject->booted) {
		const struct row *row = &subject->request->rows[i];
		const struct kernel *kernel = &row->kernel;
		struct platform platform = { subject->version, .hardware = cpu };

		if (!row->boot)
			platform.cmdline = subject->boot->cmdline;

		const struct kernel other =
			platform_boot(&platform, kernel->policy, row->boot ? row->cmdline : NULL);

		/* The user mode of a row without --boot is its policy's, whatever the CPU. */
		differs |= kernel->config.kernel_mode != other.config.kernel_mode ||
			   kernel->entry_barrier != other.entry_barrier ||
			   ((row->boot || row->is_recorded) &&
			    kernel->config.stibp != other.config.stibp);
	}
	return differs;
}

void caveats_of_profiles(const struct traced_boot *boot, const struct kernel_version *version,
			 struct replay_request *request)
{
	const struct subject subject = subject_of(boot, version, request);
	g_autoptr(GPtrArray) ids = g_ptr_array_new();
	const struct microarchitecture *example = NULL;

	for (guint i = 0; i < request->profiles->len; i++) {
		const struct profile *profile = request->profiles->pdata[i];
		const struct microarchitecture *family = profile->microarchitecture;

		if (family == generic_microarchitecture ||
		    family == machine_family(boot->machine) ||
		    !would_boot_otherwise(&subject, family))
			continue;
		g_ptr_array_add(ids, profile->id);
		example = example ? example : family;
	}
	g_ptr_array_add(ids, NULL);

	g_autofree char *list = text_list((const char *const *)ids->pdata);

	if (example)
		add(&subject, subject.all, ACCURACY_EXACT,
		    "The CPU of %s would boot otherwise than the one whose actions are counted and "
		    "priced here. To count its own, pass the like of --set "
		    "cpu.microarchitecture=%s.",
		    list, example->name);
}
