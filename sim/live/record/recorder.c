#include "sim/live/record/recorder.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "sim/live/scrub.h"
#include "sim/live/snapshot.h"
#include "sim/trace/binary/cursor.h"
#include "sim/trace/binary/dat_writer.h"

/* The default clock is each CPU's own, and could put a task on two CPUs at once. */
#define TRACE_CLOCK "mono"
#define WAKE_AT_PERCENT "25"

enum {
	/* Before Linux 6.1 any event wakes the reader, and its own waking is an event. */
	LEAST_SLEEP_US = 5000,
	PAGE_LENGTH_OFFSET = 8,
	SWEEP_US = 250000, /* between the lookout's sweeps */
};

struct recorder {
	struct instance *instance;
	struct dat_writer *writer;
	struct scrubber *scrubber;
	struct lookout *lookout; /* or NULL */
	int64_t sweep_due;
	GArray *files; /* int by CPU: its pages */
	uint32_t page_size;
	uint32_t buffer_pages;
	uint8_t *page;
	GError *error; /* that has ended the copying */
};

static bool open_cpus(struct recorder *recorder, GError **error)
{
	for (int file; (file = instance_open_pages(recorder->instance, recorder->files->len)) >= 0;)
		g_array_append_val(recorder->files, file);
	return (errno == ENOENT && recorder->files->len) ||
	       fail_errno(error, "open", "a CPU's trace_pipe_raw");
}

static bool set_up_buffer(struct recorder *recorder, uint32_t kib, GError **error)
{
	g_autofree char *size = g_strdup_printf("%u", kib);

	recorder->page_size = (uint32_t)sysconf(_SC_PAGESIZE);
	recorder->buffer_pages = kib / (recorder->page_size / 1024) + 1;
	recorder->page = g_malloc0(recorder->page_size);
	instance_write(recorder->instance, "buffer_percent", WAKE_AT_PERCENT, NULL);
	return instance_write(recorder->instance, "buffer_size_kb", size, error) &&
	       instance_write(recorder->instance, "trace_clock", TRACE_CLOCK, error) &&
	       open_cpus(recorder, error);
}

static bool write_header(struct recorder *recorder, const struct snapshot *snapshot,
			 const GPtrArray *formats, GError **error)
{
	g_autofree char *page = instance_read(recorder->instance, "events/header_page");
	g_autofree char *event = instance_read(recorder->instance, "events/header_event");
	g_autofree char *names = snapshot_names(snapshot);
	g_autofree char *machine = snapshot_machine_file(snapshot);
	const struct dat_contents contents = { recorder->page_size,
					       recorder->files->len,
					       page,
					       event,
					       formats,
					       names,
					       TRACE_CLOCK,
					       machine };

	if (!page || !event)
		return fail(error, "cannot read tracefs's events/header_page and header_event");
	recorder->scrubber = scrubber_new(formats, page);
	return dat_writer_begin(recorder->writer, &contents, error);
}

static bool begin(struct recorder *recorder, const struct record_request *request, GError **error)
{
	g_autoptr(GPtrArray) formats = g_ptr_array_new_with_free_func(g_free);
	struct enabled_events enabled = { .formats = formats };
	const bool lists_tasks = tasks_have_global_ids();

	if (!events_enable(recorder->instance, request->events, &enabled, request->on_remark,
			   error) ||
	    !set_up_buffer(recorder, request->buffer_kib, error))
		return false;
	if (!lists_tasks)
		remark(request->on_remark, "This is a PID namespace, so the tasks that are running "
					   "cannot be listed, and counts will be estimates.");

	g_autoptr(GHashTable) before = lists_tasks ? tasks_list("/", request->with_cmdlines) : NULL;

	recorder->lookout = lists_tasks ? lookout_new("/", request->with_cmdlines) : NULL;
	recorder->sweep_due = lists_tasks ? g_get_monotonic_time() + SWEEP_US : INT64_MAX;
	if (!instance_write(recorder->instance, "tracing_on", "1", error))
		return false;

	g_autoptr(GHashTable) after = lists_tasks ? tasks_list("/", request->with_cmdlines) : NULL;
	const struct snapshot snapshot = {
		.root = "/",
		.options_of = request->options_of,
		.before = before,
		.after = after,
		.ibpb_mode_prctl = request->ibpb_mode_prctl,
		.emulated = host_is_emulated(),
		.ssbd_in_spec_ctrl = host_has_ssbd_in_spec_ctrl(),
		.traced_prctl = enabled.has_prctl,
		.traced_seccomp = enabled.has_seccomp,
		.traced_jit = enabled.has_jit,
		.traced_traits = { [TRAIT_UID] = enabled.has_uids,
				   [TRAIT_CGROUP] = enabled.has_cgroups,
				   [TRAIT_EXE] = true },
	};

	return write_header(recorder, &snapshot, formats, error);
}

struct recorder *recorder_start(const struct record_request *request, GError **error)
{
	struct recorder *recorder = g_new0(struct recorder, 1);

	recorder->files = g_array_new(FALSE, FALSE, sizeof(int));
	if ((recorder->writer = dat_writer_open(request->path, error)) &&
	    (recorder->instance = instance_new(request->on_remark, error)) &&
	    begin(recorder, request, error))
		return recorder;
	recorder_discard(recorder);
	return NULL;
}

/*
 * While tracing is on, a page that is half empty means that the writer has been caught up with.
 * Reading may itself cause events, so there may never be none.
 */
static bool copy_pages(struct recorder *recorder, uint32_t cpu, bool to_the_end)
{
	const int file = g_array_index(recorder->files, int, cpu);

	for (uint32_t count = 0; to_the_end || count < recorder->buffer_pages; count++) {
		const ssize_t size = read(file, recorder->page, recorder->page_size);

		/* ENODEV is a CPU that has never been online. */
		if (size <= 0)
			return !size || errno == EAGAIN || errno == ENODEV ||
			       fail_errno(&recorder->error, "read", "a CPU's trace_pipe_raw");
		scrub_page(recorder->scrubber, recorder->page, recorder->page_size);
		if (!dat_writer_add(recorder->writer, cpu, recorder->page, &recorder->error))
			return false;
		if (!to_the_end &&
		    load_16(recorder->page + PAGE_LENGTH_OFFSET) < recorder->page_size / 2)
			break;
	}
	return true;
}

static void write_sighting(void *instance, const char *line)
{
	instance_write(instance, "trace_marker", line, NULL);
}

static void sweep(struct recorder *recorder)
{
	lookout_sweep(recorder->lookout, write_sighting, recorder->instance);
	recorder->sweep_due = g_get_monotonic_time() + SWEEP_US;
}

bool recorder_run(struct recorder *recorder, int wake, int64_t deadline)
{
	const uint32_t cpus = recorder->files->len;
	g_autoptr(GArray) room = g_array_sized_new(FALSE, FALSE, sizeof(struct pollfd), cpus + 1);
	struct pollfd *polled = (struct pollfd *)g_array_set_size(room, cpus + 1)->data;

	for (uint32_t i = 0; i <= cpus; i++)
		polled[i] =
			(struct pollfd){ i < cpus ? g_array_index(recorder->files, int, i) : wake,
					 POLLIN, 0 };
	for (int64_t now; (now = g_get_monotonic_time()) < deadline;) {
		if (now >= recorder->sweep_due)
			sweep(recorder);

		const int64_t left = MIN(deadline, recorder->sweep_due) - now;

		if (poll(polled, cpus + 1, (int)MIN(left / 1000 + 1, INT32_MAX)) < 0 &&
		    errno != EINTR)
			return fail_errno(&recorder->error, "wait for", "events");
		if (polled[cpus].revents)
			break;
		for (uint32_t cpu = 0; cpu < cpus; cpu++) {
			if (polled[cpu].revents && !copy_pages(recorder, cpu, false))
				return false;
			/* An absent CPU is always ready. */
			if (polled[cpu].revents & (POLLERR | POLLNVAL))
				polled[cpu].fd = -1;
		}
		g_usleep(LEAST_SLEEP_US);
	}
	return true;
}

static uint64_t total_of(struct recorder *recorder, const char *key)
{
	uint64_t total = 0;

	for (uint32_t cpu = 0; cpu < recorder->files->len; cpu++) {
		g_autofree char *stats =
			instance_read(recorder->instance, "per_cpu/cpu%u/stats", cpu);
		g_autofree char *value = host_field(stats, key);

		total += value ? g_ascii_strtoull(value, NULL, 10) : 0;
	}
	return total;
}

static bool stop_tracing(struct recorder *recorder, GError **error)
{
	for (guint cpu = 0; cpu < recorder->files->len; cpu++)
		close(g_array_index(recorder->files, int, cpu));
	g_array_set_size(recorder->files, 0);
	return !recorder->instance || instance_remove(g_steal_pointer(&recorder->instance), error);
}

bool recorder_finish(struct recorder *recorder, struct record_result *result, GError **error)
{
	g_autoptr(GError) leftover = NULL;

	if (recorder->lookout)
		sweep(recorder);

	bool whole = !recorder->error &&
		     instance_write(recorder->instance, "tracing_on", "0", &recorder->error);

	for (uint32_t cpu = 0; whole && cpu < recorder->files->len; cpu++)
		whole = copy_pages(recorder, cpu, true);
	result->events = total_of(recorder, "read events");
	result->lost = total_of(recorder, "overrun") + total_of(recorder, "commit overrun") +
		       total_of(recorder, "dropped events");
	stop_tracing(recorder, &leftover);

	const GError *trouble = whole ? leftover : recorder->error;
	const bool ok =
		dat_writer_commit(recorder->writer, !whole, error) &&
		(!trouble || fail(error, "%s; what had been recorded is kept", trouble->message));

	recorder_discard(recorder);
	return ok;
}

void recorder_discard(struct recorder *recorder)
{
	stop_tracing(recorder, NULL);
	dat_writer_free(recorder->writer);
	scrubber_free(recorder->scrubber);
	lookout_free(recorder->lookout);
	g_array_unref(recorder->files);
	g_clear_error(&recorder->error);
	g_free(recorder->page);
	g_free(recorder);
}
