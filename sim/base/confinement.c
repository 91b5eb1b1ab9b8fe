#include "sim/base/confinement.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void add_confinement(GStrvBuilder *words, const struct view *view)
{
	/* The compiler is found through /etc/alternatives on some systems. */
	static const char *const system[] = {
		"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"
	};

	g_strv_builder_add_many(words, "bwrap", "--unshare-all", "--cap-drop", "ALL",
				"--die-with-parent", "--new-session", "--dev", "/dev", "--proc",
				"/proc", "--tmpfs", "/tmp", NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(system); i++)
		g_strv_builder_add_many(words, "--ro-bind-try", system[i], system[i], NULL);
	for (const char *const *folder = view->readable; *folder; folder++)
		g_strv_builder_add_many(words, "--ro-bind", *folder, *folder, NULL);
	if (view->writable)
		g_strv_builder_add_many(words, "--bind", view->writable, view->writable, NULL);
	g_strv_builder_add_many(words, "--chdir", "/", NULL);
}

GStrv confined_command(const struct view *view, const char *const *command)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autofree char *path = g_strconcat("PATH=", g_getenv("PATH"), NULL);

	/* The environment may hold secrets, and a MAKEFLAGS or CFLAGS in it would reach Kbuild. */
	g_strv_builder_add_many(words, "env", "-i", path, NULL);
	if (view->is_confined)
		add_confinement(words, view);
	g_strv_builder_addv(words, (const char **)command);
	return g_strv_builder_end(words);
}

static GString *read_output(int pipe, remark_handler progress)
{
	FILE *stream = fdopen(pipe, "r");
	GString *output = g_string_new(NULL);
	char *line = NULL;
	size_t room = 0;

	while (getline(&line, &room, stream) > 0) {
		if (g_str_has_prefix(line, "+ "))
			remark(progress, "%s", g_strchomp(line) + 2);
		else
			g_string_append(output, line);
	}
	free(line);
	fclose(stream);
	return output;
}

char *confined_output(const struct view *view, const char *const *command, remark_handler progress,
		      GError **error)
{
	g_auto(GStrv) argv = confined_command(view, command);
	int ends[2];
	GPid pid = 0;
	int status = 0;

	if (pipe(ends) != 0) {
		fail_errno(error, "start", command[0]);
		return NULL;
	}

	const bool started = g_spawn_async_with_fds(NULL, argv, NULL,
						    G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
						    NULL, NULL, &pid, -1, ends[1], ends[1], error);

	close(ends[1]);

	g_autofree char *output = g_string_free(read_output(ends[0], progress), FALSE);

	if (!started)
		return NULL;
	waitpid(pid, &status, 0);
	if (g_spawn_check_wait_status(status, NULL))
		return g_steal_pointer(&output);

	g_auto(GStrv) lines = g_strsplit(g_strstrip(output), "\n", -1);
	g_autofree char *message = g_strjoinv(" ", lines);

	fail(error, "%s", *message ? message : "a step of the build has failed without a word");
	return NULL;
}

bool confinement_works(GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autofree char *output =
		confined_output(&(struct view){ true, (const char *[]){ NULL }, NULL },
				(const char *[]){ "true", NULL }, NULL, &cause);

	return output ||
	       fail(error,
		    "cannot confine other people's code with bubblewrap (%s). Install the "
		    "package bubblewrap and allow user namespaces, or pass --unconfined "
		    "to run that code with all your own rights",
		    cause->message);
}
