/* Picks the command, and prints its result and any error. */
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "sim/base/grid.h"
#include "sim/base/interrupt.h"
#include "sim/base/text.h"
#include "sim/setup/builtins.h"
#include "tools/ibpbsim/commands.h"
#include "tools/ibpbsim/progress.h"

/* Of COLUMNS, or else of the terminal; 0 if neither says. */
static size_t width_of(int file)
{
	const char *text = g_getenv("COLUMNS");
	struct winsize size = { 0 };
	guint64 columns = 0;

	if (text && g_ascii_string_to_unsigned(text, 10, 1, UINT16_MAX, &columns, NULL))
		return columns;
	return ioctl(file, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

/* In a log, a remark stays on one line, where it can be searched for. */
static void print_remark(const char *text)
{
	g_autofree char *printable = text_printable(text);
	g_autoptr(GString) lines = g_string_new(NULL);
	const size_t width = width_of(STDERR_FILENO);

	text_append_wrapped(lines, REMARK_PREFIX, printable,
			    width ? MAX(width, NARROWEST_PAGE) : SIZE_MAX);
	progress_erase();
	fputs(lines->str, stderr);
}

static bool choose_command(const char *word, enum command *command, GError **error)
{
	const char *names[COMMANDS + 1] = { NULL };
	guint index = 0;

	for (size_t i = 0; i < COMMANDS; i++)
		names[i] = usages[i].name;

	const bool ok = word ? choose("command", word, names, &index, error)
			     : fail(error, "no command given; see 'ibpbsim --help'");

	*command = index;
	return ok;
}

/*
 * For the shell: --complete COMMAND lists its options, and with a further word what may follow it.
 */
static void complete(const char *const *words, GString *out, GError **error)
{
	enum command command;
	g_auto(GStrv) choices = choose_command(words[0], &command, error)
					? command_completions(command, words[1])
					: NULL;

	for (char **choice = choices; choice && *choice; choice++)
		g_string_append_printf(out, "%s\n", *choice);
}

static enum status run_command(const char *const *words, GString *out, GError **error)
{
	struct invocation call = { .out = out };
	enum status status = STATUS_DONE;

	if (!choose_command(words[0], &call.command, error))
		return STATUS_BAD_INPUT;

	if (request_read(call.command, words, &call.request, error)) {
		call.request.on_progress = progress_show;
		call.request.on_remark = print_remark;
		if (call.request.help)
			command_help(call.command, out);
		else if (choose_format(call.command, call.request.format, &call.format, error))
			status = invoke(&call, error);
	}
	request_clear(&call.request);
	return status;
}

static enum status dispatch(const char *const *words, GString *out, GError **error)
{
	const char *first = words[0] ? words[0] : "";

	if (g_strv_contains(WORDS("--help", "-h"), first))
		program_help(out);
	else if (g_str_equal(first, "--version"))
		g_string_append_printf(out, "ibpbsim %s\n", ibpbsim_version);
	else if (g_str_equal(first, "--complete"))
		complete(words + 1, out, error);
	else
		return run_command(words, out, error);
	return STATUS_DONE;
}

int main(int argc, char **argv)
{
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	/* For GLib's messages. Numbers keep the C locale. */
	setlocale(LC_CTYPE, "");
	if (width_of(STDOUT_FILENO))
		page_set_width(width_of(STDOUT_FILENO));
	/* A limit on a file's size is then an error like any other. */
	signal(SIGXFSZ, SIG_IGN);
	interrupt_catch();

	const enum status status = dispatch((const char *const *)argv + MIN(argc, 1), out, &error);

	progress_erase();
	if ((fputs(out->str, stdout) == EOF || fflush(stdout) != 0) && !error)
		fail_errno(&error, "write", "standard output");
	if (!error)
		return (int)status;
	print_remark(error->message);
	return STATUS_BAD_INPUT;
}
