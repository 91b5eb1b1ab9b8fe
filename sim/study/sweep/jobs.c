#include "sim/study/sweep/jobs.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "sim/base/text.h"
#include "sim/study/sweep/values.h"

static GStrv extended(char *const *job, const char *prefix, const char *value)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *argument = g_strconcat(prefix, value, NULL);

	g_strv_builder_addv(builder, (const char **)job);
	g_strv_builder_add(builder, argument);
	return g_strv_builder_end(builder);
}

bool jobs_multiply(GPtrArray *jobs, const char *prefix, const char *const *values, GError **error)
{
	const guint count = jobs->len;

	if (!values)
		return true;
	if ((uint64_t)count * g_strv_length((GStrv)values) > MAX_SWEEP_JOBS)
		return fail(error, "the sweep would have more than %d jobs", MAX_SWEEP_JOBS);
	for (guint i = 0; i < count; i++)
		for (const char *const *value = values; *value; value++)
			g_ptr_array_add(jobs, extended(jobs->pdata[i], prefix, *value));
	g_ptr_array_remove_range(jobs, 0, count);
	return true;
}

void jobs_keep_shard(GPtrArray *jobs, uint32_t index, uint32_t count)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	gsize total = 0;
	g_autofree GStrv *all = (GStrv *)g_ptr_array_steal(jobs, &total);

	for (gsize i = 0; i < total; i++) {
		if (g_hash_table_add(seen, text_command(all[i])) &&
		    (g_hash_table_size(seen) - 1) % count == index)
			g_ptr_array_add(jobs, all[i]);
		else
			g_strfreev(all[i]);
	}
}

struct pool {
	const char *last_argument;
	GAsyncQueue *ended;
};

struct ending {
	char *const *job;
	char *failure;
};

/* A job that outlived a killed sweep would run twice once that was resumed. */
static void die_with_parent(gpointer parent)
{
	prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL, 0UL, 0UL, 0UL);
	/* It may have died since the fork. */
	if (getppid() != GPOINTER_TO_INT(parent))
		raise(SIGKILL);
}

static void run_job(gpointer job, gpointer data)
{
	const struct pool *pool = data;
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autoptr(GError) error = NULL;
	g_autofree char *said = NULL;
	struct ending *ending = g_new0(struct ending, 1);
	int status = 0;

	g_strv_builder_add_many(builder, "/proc/self/exe", "ibpbsim", NULL);
	g_strv_builder_addv(builder, job);
	g_strv_builder_add(builder, pool->last_argument);

	g_auto(GStrv) argv = g_strv_builder_end(builder);

	/* With a width, the job would break its message into lines. */
	g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "COLUMNS");

	ending->job = job;
	if (!g_spawn_sync(NULL, argv, environment,
			  G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_FILE_AND_ARGV_ZERO, die_with_parent,
			  GINT_TO_POINTER(getpid()), NULL, &said, &status, &error) ||
	    !g_spawn_check_wait_status(status, &error))
		ending->failure = g_strdup(said && *g_strstrip(said) ? said : error->message);
	g_async_queue_push(pool->ended, ending);
}

void jobs_run(const GPtrArray *jobs, const char *last_argument, uint32_t at_once,
	      job_listener listener, void *data)
{
	struct pool pool = { last_argument, g_async_queue_new() };
	GThreadPool *threads = g_thread_pool_new(run_job, &pool, (gint)at_once, FALSE, NULL);

	for (guint i = 0; i < jobs->len; i++)
		g_thread_pool_push(threads, jobs->pdata[i], NULL);
	for (guint i = 0; i < jobs->len; i++) {
		g_autofree struct ending *ending = g_async_queue_pop(pool.ended);

		listener(data, ending->job, ending->failure);
		g_free(ending->failure);
	}
	g_thread_pool_free(threads, FALSE, TRUE);
	g_async_queue_unref(pool.ended);
}
