/* Picks the command, and prints its result and any error. */
#include <locale.h>
#include <signal.h>
#include <stdio.h>

#include "tools/ibpbsim/cli.h"
#include "tools/ibpbsim/progress.h"

static const struct command *const commands[] = {
	&command_record,  &command_calibrate, &command_inspect, &command_replay,
	&command_run,	  &command_sweep,     &command_merge,	&command_plot,
	&command_report,  &command_verify,    &command_explain, &command_review,
	&command_conform, &command_validate,  &command_lab,	&command_list,
};

static enum status usage(GString *out)
{
	g_string_append(out, "Usage: ibpbsim COMMAND [OPTION...], or --version\n\n"
			     "Simulates Linux's x86 branch-predictor barriers.\n\n");
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		g_string_append_printf(out, "  %-11s%s\n", commands[i]->name, commands[i]->summary);
	g_string_append(out, "\nSee 'ibpbsim COMMAND --help' for options and an example.\n");
	return STATUS_DONE;
}

static enum status dispatch(char **words, GString *out, GError **error)
{
	const char *names[G_N_ELEMENTS(commands) + 1] = { NULL };
	guint index;

	if (!words[0]) {
		fail(error, "no command given; see 'ibpbsim --help'");
		return STATUS_BAD_INPUT;
	}
	if (g_str_equal(words[0], "--help") || g_str_equal(words[0], "-h"))
		return usage(out);
	if (g_str_equal(words[0], "--version")) {
		g_string_append_printf(out, "ibpbsim %s\n", ibpbsim_version);
		return STATUS_DONE;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		names[i] = commands[i]->name;
	if (!choose("command", words[0], names, &index, error))
		return STATUS_BAD_INPUT;

	g_auto(GStrv) arguments = g_strdupv(words);

	return commands[index]->run(commands[index], &arguments, out, error);
}

int main(int argc, char **argv)
{
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	/* For GLib's help text. Numbers keep the C locale. */
	setlocale(LC_CTYPE, "");
	/* A limit on a file's size is then an error like any other. */
	signal(SIGXFSZ, SIG_IGN);

	const enum status status = dispatch(argv + MIN(argc, 1), out, &error);

	progress_erase();
	if ((fputs(out->str, stdout) == EOF || fflush(stdout) != 0) && !error)
		fail_errno(&error, "write", "standard output");
	if (!error)
		return (int)status;
	cli_remark("%s", error->message);
	return STATUS_BAD_INPUT;
}
