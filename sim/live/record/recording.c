/* Starts the recorder and the user's command, and waits for the end of the recording. */
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/base/text.h"
#include "sim/live/record/recorder.h"

struct recording {
	const struct record_request *request;
	struct recorder *recorder;
	int signals;
	sigset_t former_mask;
	GPid child; /* 0 if there is none, or it has ended */
};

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
		remark(recording->request->on_remark, "%s", failure->message);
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

static void tell_result(const struct record_result *result, const struct record_request *request)
{
	g_autofree char *events = text_quantity(result->events, "event", "events");
	g_autofree char *lost = text_count(result->lost);

	remark(request->on_remark, "Recorded %s in %s, and lost %s%s.", events, request->path,
	       result->lost ? lost : "none", result->lost ? "; try a larger --buffer" : "");
}

bool record_machine(const struct record_request *request, GError **error)
{
	struct recording recording = { .request = request };
	struct record_result result = { 0 };

	if (!catch_signals(&recording, error) ||
	    !(recording.recorder = recorder_start(request, error)))
		return false;
	if (!request->command) {
		remark(request->on_remark, "Recording. Ctrl-C stops it.");
	} else if (!g_spawn_async(
			   NULL, (char **)request->command, NULL,
			   G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
				   G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
			   restore_signals, &recording.former_mask, &recording.child, error)) {
		recorder_discard(recording.recorder);
		return false;
	}
	record_until_done(&recording, request->duration_us);

	const bool ok = recorder_finish(recording.recorder, &result, error);

	if (recording.child)
		kill(recording.child, SIGTERM);
	if (ok)
		tell_result(&result, request);
	return ok;
}
