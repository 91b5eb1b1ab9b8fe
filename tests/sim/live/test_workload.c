/* Real runs of small commands. Nothing here depends on how long they take. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "sim/live/pinned.h"
#include "sim/live/workload.h"
#include "tests/support/controls.h"

TestSuite(calibrate_workload, .timeout = 120);

static struct workload_usage usage;

/* Returns the error, or "". */
static const char *run_words(const char *const *words, enum condition condition, bool with_census)
{
	const struct controls controls = made_up_controls(BARRIERS_ONLY, SSBD_BY_PRCTL);
	const struct workload workload = {
		words, &controls, pinned_choose_cpu(), { true, false, true }
	};
	g_autoptr(GError) error = NULL;

	return workload_run(&workload, condition, with_census, &usage, &error)
		       ? ""
		       : formatted("%s", error->message);
}

/* The script runs in the scratch folder. */
static const char *run_script(const char *script, enum condition condition)
{
	const char *const words[] = { "sh", "-c", formatted("cd \"$0\"; %s", script),
				      scratch_path(""), NULL };

	return run_words(words, condition, false);
}

static void expect_gone(const char *pid_file)
{
	const pid_t process = (pid_t)g_ascii_strtoll(file_text(scratch_path(pid_file)), NULL, 10);

	cr_assert_gt(process, 1);
	cr_expect(kill(process, 0) != 0 && errno == ESRCH, "%s is still there", pid_file);
}

Test(calibrate_workload, a_failure_is_told_with_the_commands_last_words)
{
	const char *const missing[] = { scratch_path("missing"), NULL };

	cr_expect_str_eq(
		run_script("echo out; echo no >&2; echo socket >&2; exit 3", CONDITION_PLAIN),
		"sh exited with status 3; it said: no socket");
	expect_part(run_script("kill -KILL $$", CONDITION_PLAIN), "sh was killed by signal 9");
	expect_part(run_script("kill -STOP $$", CONDITION_PLAIN), "sh was stopped");
	expect_part(run_words(missing, CONDITION_PLAIN, false), g_strerror(ENOENT));
}

Test(calibrate_workload, the_command_has_one_cpu_and_only_the_protection_of_its_condition)
{
	static const char *const expected[CONDITIONS] = {
		[CONDITION_PLAIN] = "off off 1\n",	   [CONDITION_FLAGGED] = "on off 1\n",
		[CONDITION_SSBD] = "off on 1\n",	   [CONDITION_PLAIN_WAKER] = "off off 1\n",
		[CONDITION_FLAGGED_WAKER] = "off off 1\n",
	};

	g_unsetenv("OMP_NUM_THREADS");
	for (enum condition each = 0; each < CONDITIONS; each++) {
		cr_assert_str_empty(
			run_script("echo $INDIRECT_BRANCH $STORE_BYPASS $(nproc) > seen", each));
		cr_expect_str_eq(file_text(scratch_path("seen")), expected[each]);
	}
}

/* One server leaves the session and its parent, as a daemon does. The other ignores SIGTERM. */
Test(calibrate_workload, servers_are_ended_even_if_the_script_fails)
{
	expect_part(run_script("(setsid sleep 100 & echo $! > daemon); trap '' TERM; sleep 100 & "
			       "echo $! > stubborn; exit 1",
			       CONDITION_PLAIN),
		    "exited with status 1");
	expect_gone("daemon");
	expect_gone("stubborn");
}

/* Each of the server's 50 children is switched out at least once, when it ends. */
Test(calibrate_workload, a_server_that_is_left_running_is_counted)
{
	cr_assert_str_empty(run_script(
		"mkfifo ready; (for i in $(seq 50); do (:); done; echo > ready; exec sleep 100) & "
		"echo $! > server; read line < ready",
		CONDITION_PLAIN));
	expect_gone("server");
	cr_expect_geq(usage.switches, 50);
}
