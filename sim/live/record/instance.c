#include "sim/live/record/instance.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <tracefs.h>
#include <unistd.h>

/* With the recorder's pid, it names both the instance and the system of its probes. */
#define PREFIX "ibpbsim_"

struct instance {
	struct tracefs_instance *tracefs;
	char *name;
};

static char *top_file(const char *name)
{
	return g_build_filename(tracefs_tracing_dir(), name, NULL);
}

/* libtracefs's own writing prints warnings, and loses errno. */
static bool append(const char *path, const char *text, GError **error)
{
	const int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	const bool ok = (file >= 0 && write(file, text, strlen(text)) >= 0) ||
			fail_errno(error, "write", path);

	if (file >= 0)
		close(file);
	return ok;
}

static bool remove_named(const char *name, GError **error)
{
	g_autofree char *folder = g_build_filename(tracefs_tracing_dir(), "instances", name, NULL);
	g_autofree char *probes = top_file("kprobe_events");

	if (rmdir(folder) != 0 && errno != ENOENT)
		return fail_errno(error, "remove", folder);

	char **events = tracefs_system_events(NULL, name);
	bool ok = true;

	for (char **event = events; ok && event && *event; event++) {
		g_autofree char *line = g_strdup_printf("-:%s/%s\n", name, *event);

		ok = append(probes, line, error);
	}
	tracefs_list_free(events);
	return ok;
}

/* SIGKILL allows no clearing up. An instance that a recorder still reads cannot be removed. */
static int clear_if_abandoned(const char *name, void *on_remark)
{
	const long pid =
		g_str_has_prefix(name, PREFIX) ? strtol(name + strlen(PREFIX), NULL, 10) : 0;
	const bool is_dead =
		pid > 0 && (pid == getpid() || (kill((pid_t)pid, 0) && errno == ESRCH));

	if (is_dead && remove_named(name, NULL))
		remark(*(remark_handler *)on_remark,
		       "Removed %s, which a killed recording had left.", name);
	return 0;
}

static bool check_access(GError **error)
{
	/* Asked in this way, libtracefs does not mount it. */
	if (tracefs_tracing_dir_is_mounted(false, NULL) <= 0)
		return fail(error, "tracefs is not mounted; as root, run: mount -t tracefs tracefs "
				   "/sys/kernel/tracing");

	g_autofree char *instances = top_file("instances");

	return access(instances, W_OK) == 0 ||
	       fail(error,
		    "recording needs root, or else write access to %s and all in it (%s); try sudo",
		    instances, g_strerror(errno));
}

struct instance *instance_new(remark_handler on_remark, GError **error)
{
	tracefs_set_loglevel(TEP_LOG_NONE);
	if (!check_access(error))
		return NULL;
	tracefs_instances_walk(clear_if_abandoned, &on_remark);

	struct instance *instance = g_new(struct instance, 1);

	instance->name = g_strdup_printf(PREFIX "%d", getpid());
	errno = EEXIST;
	instance->tracefs = tracefs_instance_exists(instance->name)
				    ? NULL
				    : tracefs_instance_create(instance->name);
	if (instance->tracefs ? instance_write(instance, "tracing_on", "0", error)
			      : fail_errno(error, "make the tracing instance", instance->name))
		return instance;
	instance_remove(instance, NULL);
	return NULL;
}

bool instance_remove(struct instance *instance, GError **error)
{
	const bool ok = !instance->tracefs || remove_named(instance->name, error);

	tracefs_instance_free(instance->tracefs);
	g_free(instance->name);
	g_free(instance);
	return ok;
}

bool instance_write(struct instance *instance, const char *file, const char *text, GError **error)
{
	char *path = tracefs_instance_get_file(instance->tracefs, file);
	const bool ok = append(path, text, error);

	tracefs_put_tracing_file(path);
	return ok;
}

char *instance_read(struct instance *instance, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *file = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	return tracefs_instance_file_read(instance->tracefs, file, NULL);
}

int instance_open_pages(struct instance *instance, uint32_t cpu)
{
	g_autofree char *file = g_strdup_printf("per_cpu/cpu%u/trace_pipe_raw", cpu);

	return tracefs_instance_file_open(instance->tracefs, file,
					  O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

const char *instance_probe_system(const struct instance *instance)
{
	return instance->name;
}

bool instance_add_probe(struct instance *instance, const char *event, const char *place,
			GError **error)
{
	g_autofree char *probes = top_file("kprobe_events");
	g_autofree char *line = g_strdup_printf("p:%s/%s %s\n", instance->name, event, place);

	return append(probes, line, error);
}
