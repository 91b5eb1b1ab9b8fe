/* ibpbsim record */
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/base/quantity.h"
#include "sim/base/text.h"
#include "sim/live/record/recorder.h"
#include "tools/ibpbsim/cli.h"

enum {
	DEFAULT_BUFFER_KIB = 4096,
	FIRST_FREE_WHICH = 2,
};

struct options {
	struct common_options common;
	char *output;
	char *duration;
	char *buffer;
	char *mode_prctl;
	gboolean events[EVENT_GROUPS];
};

struct recording {
	struct recorder *recorder;
	int signals;
	sigset_t former_mask;
	GPid child; /* 0 if there is none, or it has ended */
};

static bool read_duration(const char *text, int64_t *us, GError **error)
{
	static const char *const units[] = { "", "s", "ms", "min", "h", NULL };
	static const double unit_us[] = { 1e6, 1e6, 1e3, 60e6, 3600e6 };
	const double year_us = 365 * 24 * 3600e6;
	struct range range = { 0 };
	guint unit = 0;

	*us = INT64_MAX / 2;
	if (!text)
		return true;
	if (!quantity_read(text, units, &range, &unit, NULL) || range.low != range.high ||
	    range.low <= 0 || range.low * unit_us[unit] > year_us)
		return fail(error,
			    "--duration takes seconds, or a time such as 500ms or 2min; not '%s'",
			    text);
	*us = (int64_t)(range.low * unit_us[unit]);
	return true;
}

/* They are read from a descriptor, so that none can end the program before it has cleared up. */
static bool catch_signals(struct recording *recording, GError **error)
{
	static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD, SIGPIPE, SIGXFSZ };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < G_N_ELEMENTS(caught); i++) {
		struct sigaction action;

		/* As under nohup. */
		if (caught[i] != SIGHUP ||
		    (sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler != SIG_IGN))
			sigaddset(&set, caught[i]);
	}
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, &recording->former_mask);
	recording->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return recording->signals >= 0 || fail_errno(error, "catch", "signals");
}

static void restore_signals(gpointer mask)
{
	signal(SIGXFSZ, SIG_DFL);
	sigprocmask(SIG_SETMASK, mask, NULL);
}

static bool child_has_ended(struct recording *recording)
{
	g_autoptr(GError) failure = NULL;
	int status = 0;

	if (!recording->child || waitpid(recording->child, &status, WNOHANG) <= 0)
		return false;
	recording->child = 0;
	if (!g_spawn_check_wait_status(status, &failure))
		cli_remark("%s", failure->message);
	return true;
}

static void record_until_done(struct recording *recording, int64_t duration_us)
{
	const int64_t deadline = g_get_monotonic_time() + duration_us;
	struct signalfd_siginfo caught;

	while (recorder_run(recording->recorder, recording->signals, deadline) &&
	       read(recording->signals, &caught, sizeof(caught)) > 0)
		if (caught.ssi_signo == SIGCHLD ? child_has_ended(recording)
						: caught.ssi_signo != SIGPIPE)
			break;
}

static void tell_result(const struct record_result *result, const char *path)
{
	g_autofree char *events = text_quantity(result->events, "event", "events");
	g_autofree char *lost = text_count(result->lost);

	cli_remark("Recorded %s in %s, and lost %s%s.", events, path, result->lost ? lost : "none",
		   result->lost ? "; try a larger --buffer" : "");
}

static bool record(const struct record_request *request, char **command, int64_t duration_us,
		   GError **error)
{
	struct recording recording = { 0 };
	struct record_result result = { 0 };

	if (!catch_signals(&recording, error) ||
	    !(recording.recorder = recorder_start(request, error)))
		return false;
	for (guint i = 0; i < request->remarks->len; i++)
		cli_remark("%s", (const char *)request->remarks->pdata[i]);
	if (!command) {
		cli_remark("Recording. Ctrl-C stops it.");
	} else if (!g_spawn_async(
			   NULL, command, NULL,
			   G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
				   G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
			   restore_signals, &recording.former_mask, &recording.child, error)) {
		recorder_discard(recording.recorder);
		return false;
	}
	record_until_done(&recording, duration_us);

	const bool ok = recorder_finish(recording.recorder, &result, error);

	if (recording.child)
		kill(recording.child, SIGTERM);
	if (ok)
		tell_result(&result, request->path);
	return ok;
}

static bool carry_out(const struct options *options, GError **error)
{
	g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
	struct record_request request = { options->output, .buffer_kib = DEFAULT_BUFFER_KIB,
					  .remarks = remarks };
	int64_t duration_us = 0;

	for (uint32_t group = 0; group < EVENT_GROUPS; group++)
		request.events[group] = options->events[group];
	return cli_has_output(&command_record, options->output, error) &&
	       read_duration(options->duration, &duration_us, error) &&
	       cli_number("buffer", options->buffer, 8, 1 << 22, &request.buffer_kib, error) &&
	       cli_number("ibpb-mode-prctl", options->mode_prctl, FIRST_FREE_WHICH, INT32_MAX,
			  &request.ibpb_mode_prctl, error) &&
	       record(&request, options->common.operands, duration_us, error);
}

static enum status run(const struct command *command, char ***argv, GString *out G_GNUC_UNUSED,
		       GError **error)
{
	struct options options = { 0 };
	gboolean *events = options.events;
	const GOptionEntry entries[] = {
		OPTION_OUTPUT(&options.output, "FILE", "The recording, a trace.dat file"),
		OPTION_TEXT(
			"duration", &options.duration, "S",
			"Stop after this many seconds (default: when COMMAND ends, or at Ctrl-C)"),
		OPTION_SWITCH("probe", &events[EVENTS_PROBES],
			      "Also probe the kernel's own barriers, to check the model"),
		OPTION_SWITCH("idle", &events[EVENTS_IDLE], "Also record idle states"),
		OPTION_SWITCH("kvm", &events[EVENTS_KVM], "Also record VM entries and exits"),
		OPTION_SWITCH("bpf", &events[EVENTS_BPF], "Also record the BPF JIT's allocations"),
		OPTION_SWITCH("entries", &events[EVENTS_ENTRIES],
			      "Also record system calls, interrupts and faults"),
		OPTION_TEXT("buffer", &options.buffer, "KIB", "Each CPU's buffer (default: 4096)"),
		OPTION_TEXT("ibpb-mode-prctl", &options.mode_prctl, "N",
			    "On a kernel with the RFC: its number for PR_SPEC_IBPB_MODE"),
		G_OPTION_ENTRY_NULL,
	};
	const GOptionEntry *const tables[] = { entries, NULL };
	const bool ok = cli_parse(command, argv, &options.common, tables, error) &&
			carry_out(&options, error);

	common_options_clear(&options.common);
	cli_free_values(entries);
	return ok ? STATUS_DONE : STATUS_BAD_INPUT;
}

const struct command command_record = {
	.name = "record",
	.arguments = "-o FILE [-- COMMAND]",
	.summary = "Record all that an exact replay of this machine needs, in one file.",
	.example = "sudo ibpbsim record -o work.dat --duration 10 --probe",
	.lacks = MODEL_OPTIONS | FORMAT_OPTION,
	.run = run,
};
