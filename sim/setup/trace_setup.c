#include "sim/setup/trace_setup.h"

#include "sim/base/spelling.h"
#include "sim/setup/traced_boot.h"
#include "sim/trace/infer/labels.h"
#include "sim/setup/rows.h"
#include "sim/setup/choices.h"
#include "tools/ibpbsim/progress.h"

const char *const label_options[ROLE_COUNT] = {
	[ROLE_FLAGGED] = "flag", [ROLE_SANDBOX] = "sandbox", [ROLE_PROTECT] = "protect"
};

struct booter {
	struct traced_boot boot;
	const struct kernel_version *version;
	struct kernel recorded;
	char *const *boots; /* the user's, or NULL */
	GPtrArray *names;
};

static void free_profile(gpointer profile)
{
	profile_free(profile);
}

void trace_setup_init(struct trace_setup *setup)
{
	*setup = (struct trace_setup){
		.entries = {
			OPTION_TEXT("machine", &setup->machine_path, "FILE", "The machine file (default: NAME.machine beside the trace)"),
			OPTION_LIST("flag", &setup->patterns[ROLE_FLAGGED], "PATTERN", "Label processes, by name glob or pid, attacker and victim"),
			OPTION_LIST("sandbox", &setup->patterns[ROLE_SANDBOX], "PATTERN", "Label them possible attackers"),
			OPTION_LIST("protect", &setup->patterns[ROLE_PROTECT], "PATTERN", "Label them possible victims"),
		},
		.names = g_ptr_array_new_with_free_func(g_free),
		.request = {
			.labels = g_array_new(FALSE, FALSE, sizeof(struct label)),
			.profiles = g_ptr_array_new_with_free_func(free_profile),
			.remarks = g_ptr_array_new_with_free_func(g_free),
		},
	};
}

void trace_setup_clear(struct trace_setup *setup)
{
	cli_free_values(setup->entries);
	reader_close(setup->request.reader);
	machine_free(setup->machine);
	g_array_unref(setup->request.labels);
	g_ptr_array_unref(setup->request.profiles);
	g_ptr_array_unref(setup->request.remarks);
	g_ptr_array_unref(setup->names);
}

bool trace_setup_has_options(const struct trace_setup *setup)
{
	return setup->machine_path || setup->patterns[ROLE_FLAGGED] ||
	       setup->patterns[ROLE_SANDBOX] || setup->patterns[ROLE_PROTECT];
}

static bool append_row(struct replay_request *request, const struct replay_row *row, GError **error)
{
	if (request->row_count == MAX_ROWS)
		return fail(error, "at most %d policies can be compared at once", MAX_ROWS);
	request->rows[request->row_count++] = *row;
	return true;
}

/* One for each of the user's boots. */
static bool add_policy_rows(struct replay_request *request, const struct booter *booter,
			    const struct ibpb_policy *policy, GError **error)
{
	char *const *boot = booter->boots;

	do {
		const struct boot_choice choice = { policy, booter->version,
						    &booter->boot.what_if.hardware,
						    booter->boot.what_if.cmdline,
						    boot ? *boot : NULL };
		char *name = boot_choice_name(&choice, boot && booter->boots[1]);

		g_ptr_array_add(booter->names, name);
		boot_choice_remarks(&choice, request->remarks);
		if (!append_row(request,
				&(struct replay_row){ name, choice.options,
						      .kernel = boot_choice_kernel(&choice) },
				error))
			return false;
	} while (boot && *++boot);
	return true;
}

static bool add_row(struct replay_request *request, const struct booter *booter, const char *name,
		    GError **error)
{
	static const char *const specials[] = { "recorded", "floor", NULL };
	struct replay_row row = {
		.is_recorded = g_ascii_strcasecmp(name, specials[0]) == 0,
		.is_floor = g_ascii_strcasecmp(name, specials[1]) == 0,
	};

	if (row.is_recorded && !booter->boot.describes_kernel)
		return fail(error,
			    "policy 'recorded' needs a machine file with spectre_v2 or cmdline in "
			    "[kernel]; pass --machine FILE");
	if (row.is_recorded || row.is_floor) {
		row.name = specials[row.is_floor];
		if (row.is_recorded)
			row.kernel = booter->recorded;
		return append_row(request, &row, error);
	}

	const struct ibpb_policy *policy = choose_policy(name, specials, error);

	return policy && add_policy_rows(request, booter, policy, error);
}

static bool add_rows(struct trace_setup *setup, const struct common_options *common,
		     const char *const *default_rows, GError **error)
{
	static const char *const boot_rows[] = { "prctl", NULL };
	struct replay_request *request = &setup->request;
	const struct machine *machine = request->machine;
	const char *const *names =
		common->policies ? (const char *const *)common->policies : default_rows;
	struct booter booter = { .boot = traced_boot_of(machine),
				 .version = &linux_6_1,
				 .boots = common->boots,
				 .names = setup->names };

	if (common->boots && !common->policies)
		names = boot_rows;
	if (machine->release)
		booter.version =
			kernel_version_nearest(machine->release, &request->version_matches);
	booter.recorded = kernel_boot_with(
		machine->ibpb_mode_prctl == NO_MODE_PRCTL ? &policy_prctl : &policy_rfc_v2,
		booter.version, &booter.boot.recorded.hardware, booter.boot.recorded.cmdline);
	request->modes_from_sysfs = booter.boot.from_sysfs;
	request->traced_seccomp_mode =
		booter.boot.describes_kernel && seccomp_flags_tasks(&booter.recorded.config);

	bool ok = choose_kernel(common, &booter.version, error);

	request->kernel_version = booter.version->name;
	if (ok && !common->policies && booter.boot.describes_kernel)
		ok = add_row(request, &booter, "recorded", error);
	for (; ok && *names; names++)
		ok = add_row(request, &booter, *names, error);
	traced_boot_clear(&booter.boot);
	return ok;
}

/* --machine comes first, then what the trace holds itself, then the file beside it. */
static struct machine *find_machine(struct trace_setup *setup, const char *trace_path,
				    GError **error)
{
	const char *inside = reader_facts(setup->request.reader)->machine;
	const struct builtin_file *builtin = builtin_find(builtin_machines, trace_path);

	if (builtin)
		inside = builtin->text;
	if (!setup->machine_path && inside)
		return machine_read(trace_path, inside, error);
	if (!setup->machine_path && !g_str_equal(trace_path, "-"))
		setup->machine_path = machine_path_beside(trace_path);
	return setup->machine_path ? machine_read(setup->machine_path, NULL, error) : machine_new();
}

static struct reader *open_trace(const char *path, bool hashed, GError **error)
{
	const struct origin origin = { path, builtin_find(builtin_traces, path), hashed };
	g_autoptr(GError) cause = NULL;
	struct reader *reader = reader_open(&origin, &cause);

	if (!reader) {
		g_autofree const char **names = builtin_names(builtin_traces);
		g_autofree char *hint = spelling_hint(path, names);

		fail(error, "%s%s", cause->message,
		     g_file_test(path, G_FILE_TEST_EXISTS) ? "" : hint);
	}
	return reader;
}

bool trace_setup_complete(struct trace_setup *setup, const struct common_options *common,
			  const char *trace_path, const char *const *default_rows, GError **error)
{
	struct replay_request *request = &setup->request;

	if (!(request->reader = open_trace(trace_path, setup->hashed, error)) ||
	    !(setup->machine = find_machine(setup, trace_path, error)))
		return false;
	machine_adopt(setup->machine, reader_facts(request->reader));
	request->on_progress = progress_show;
	request->machine = setup->machine;
	request->trace_path = trace_path;
	request->seccomp_opts_in = common->seccomp_opts_in;
	for (uint32_t role = 0; role < ROLE_COUNT; role++) {
		for (char **pattern = setup->patterns[role]; pattern && *pattern; pattern++) {
			const struct label label = { .role = role, .pattern = *pattern };

			g_array_append_val(request->labels, label);
		}
	}
	return choose_threat(common, &request->threat, error) &&
	       add_rows(setup, common, default_rows, error);
}
