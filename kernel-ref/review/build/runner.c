#include "kernel-ref/review/build/runner.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/base/builtin.h"
#include "sim/base/text.h"
#include "sim/setup/request.h"

/* Generated from stubs.txt. */
extern const struct builtin_file builtin_stubs[];

enum {
	PATIENCE_S = 120,
	BUFFER_SIZE = 1 << 16,
	KEPT_FAILURES = 3,
	AS_VARIABLE = 1 << REF_TOPICS, /* beside a bit for each topic */
};

struct runner {
	struct testbed *testbed;
	GPid pid;
	int socket;
	FILE *answers; /* NULL once it has ended */
	GByteArray *unsent;
};

const char *const topic_names[REF_TOPICS] = {
	"boot",	 "engine",  "switch", "siblings", "store-bypass", "seccomp", "entry",	"rsb",
	"vcpus", "vm-exit", "nested", "jit",	  "idle",	  "hotplug", "suspend",
};

static guint topics_in(const char *heading)
{
	g_auto(GStrv) words = g_strsplit_set(heading, "[] ", -1);
	const char *const *names = (const char *const *)words;
	guint topics = g_strv_contains(names, "variables") ? AS_VARIABLE : 1U << TOPIC_STORY;

	for (uint32_t topic = 0; topic < REF_TOPICS && topic_names[topic]; topic++)
		if (g_strv_contains(names, topic_names[topic]) || g_strv_contains(names, "any"))
			topics |= 1U << topic;
	return topics;
}

static GHashTable *read_reviewed_stubs(void)
{
	GHashTable *stubs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_auto(GStrv) lines = g_strsplit(builtin_stubs->text, "\n", -1);
	guint topics = 0;

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) names =
			g_strsplit(**line == '[' || **line == '#' ? "" : *line, " ", -1);

		if (**line == '[')
			topics = topics_in(*line);
		for (char **name = names; *name; name++)
			g_hash_table_insert(
				stubs, g_strdup(*name),
				GUINT_TO_POINTER(topics | GPOINTER_TO_UINT(g_hash_table_lookup(
								  stubs, *name))));
	}
	return stubs;
}

struct testbed *testbed_new(const struct kernel_build *build, GError **error)
{
	g_autofree char *counts = g_build_filename(build->workshop->cache, "counts-XXXXXX", NULL);

	if (!g_mkdtemp(counts)) {
		fail_errno(error, "create", counts);
		return NULL;
	}

	struct testbed *testbed = g_new(struct testbed, 1);

	*testbed = (struct testbed){ build, g_steal_pointer(&counts), read_reviewed_stubs(),
				     .assembly_run = g_string_new(NULL) };
	g_mutex_init(&testbed->lock);
	for (uint32_t topic = 0; topic < REF_TOPICS; topic++) {
		testbed->failures[topic] = g_ptr_array_new_with_free_func(g_free);
		testbed->new_stubs[topic] = g_ptr_array_new_with_free_func(g_free);
	}
	return testbed;
}

void testbed_free(struct testbed *testbed)
{
	if (!testbed)
		return;
	remove_folder(testbed->counts);
	g_free(testbed->counts);
	g_hash_table_unref(testbed->reviewed_stubs);
	g_mutex_clear(&testbed->lock);
	for (uint32_t topic = 0; topic < REF_TOPICS; topic++) {
		g_ptr_array_unref(testbed->failures[topic]);
		g_ptr_array_unref(testbed->new_stubs[topic]);
	}
	g_string_free(testbed->assembly_run, TRUE);
	g_free(testbed);
}

bool testbed_is_void(struct testbed *testbed, uint32_t topic)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&testbed->lock);

	(void)locker;
	return testbed->new_stubs[topic]->len || testbed->new_stubs[REF_TOPIC_BOOT]->len;
}

static void add_once(struct testbed *testbed, GPtrArray *texts, char *text)
{
	g_mutex_lock(&testbed->lock);
	texts_add_once(texts, text);
	g_mutex_unlock(&testbed->lock);
}

void testbed_add_failure(struct testbed *testbed, uint32_t topic, char *sentence)
{
	add_once(testbed, testbed->failures[topic], sentence);
}

char *testbed_troubles(const struct testbed *testbed, uint32_t topic)
{
	const GPtrArray *failures = testbed->failures[topic];
	const GPtrArray *stubs = testbed->new_stubs[topic];
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < stubs->len; i++)
		g_string_append_printf(text, "%s%s%s", i ? ", " : "it reaches ",
				       (const char *)stubs->pdata[i],
				       i + 1 == stubs->len ? ", which review does not run" : "");
	for (guint i = 0; i < MIN(failures->len, KEPT_FAILURES); i++)
		g_string_append_printf(text, "%s%s", text->len ? "; " : "",
				       (const char *)failures->pdata[i]);
	return g_string_free(text, !text->len);
}

static void note_stub(struct testbed *testbed, uint32_t topic, uint16_t stub)
{
	const bool is_variable = stub & REF_STUB_IS_VARIABLE;
	const guint index = (stub & ~(guint)REF_STUB_IS_VARIABLE) - 1;
	const char *name =
		index < g_strv_length(testbed->build->stubs) ? testbed->build->stubs[index] : "?";

	/* Only the first use of a variable is seen, so a new one casts doubt on every topic. */
	if (!(GPOINTER_TO_UINT(g_hash_table_lookup(testbed->reviewed_stubs, name)) &
	      (is_variable ? AS_VARIABLE : 1U << topic)))
		add_once(testbed, testbed->new_stubs[is_variable ? REF_TOPIC_BOOT : topic],
			 g_strconcat(name, is_variable ? "" : "()", NULL));
}

static char *failure_text(const struct kernel_build *build, const struct ref_health *health)
{
	const struct symbol *code = kernel_build_symbol(build, health->pc);
	const struct symbol *data = kernel_build_symbol(build, health->address);
	const char *function = code ? code->name : "the kernel's code";
	const char *variable = data ? data->name : "a variable";

	switch (health->status) {
	case REF_TIMEOUT:
		return g_strdup_printf("a step does not end, and was stopped in %s", function);
	case REF_WARNING:
		return g_strdup_printf("%s hits a WARN or BUG", function);
	case REF_STRAY_POINTER:
		return g_strdup_printf("'%s' keeps a reference to a task or mm that the search "
				       "cannot follow",
				       variable);
	case REF_ENDLESS:
		return g_strdup_printf("'%s' takes ever new values, and decides something",
				       variable);
	case REF_NO_PAUSE:
		return g_strdup("an idle stay, a dying CPU or a VM entry returns without having "
				"reached MWAIT, HLT or the guest");
	default:
		return g_strdup_printf("%s faults at address %#" PRIx64, function, health->address);
	}
}

/* The compiler has written the path of the build's objects into them, and gcov takes it off. */
static char *count_stripping(const struct kernel_build *build)
{
	guint depth = 2; /* src/out */

	for (const char *slash = build->folder; (slash = strchr(slash, '/')); slash++)
		depth++;
	return g_strdup_printf("GCOV_PREFIX_STRIP=%u", depth);
}

struct runner *runner_start(struct testbed *testbed)
{
	const struct kernel_build *build = testbed->build;
	struct runner *runner = g_new(struct runner, 1);
	g_autofree char *program = g_build_filename(build->folder, "runner", NULL);
	g_autofree char *prefix = g_strconcat("GCOV_PREFIX=", testbed->counts, NULL);
	g_autofree char *stripping = count_stripping(build);
	const struct view view = { build->workshop->is_confined, WORDS(build->folder),
				   testbed->counts };
	g_auto(GStrv) argv = confined_command(&view, WORDS("env", prefix, stripping, program));
	const struct timeval patience = { PATIENCE_S, 0 };
	int ends[2];

	*runner = (struct runner){ testbed, .unsent = g_byte_array_new() };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return runner;
	g_spawn_async_with_fds(NULL, argv, NULL,
			       G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
				       G_SPAWN_STDERR_TO_DEV_NULL,
			       NULL, NULL, &runner->pid, ends[1], ends[1], -1, NULL);
	close(ends[1]);
	runner->socket = ends[0];
	setsockopt(runner->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	runner->answers = fdopen(runner->socket, "r");
	setvbuf(runner->answers, NULL, _IOFBF, BUFFER_SIZE);
	return runner;
}

void runner_send(struct runner *runner, enum ref_message message, const void *data, size_t size)
{
	g_byte_array_append(runner->unsent, &(guint8){ (guint8)message }, 1);
	g_byte_array_append(runner->unsent, data, (guint)size);
}

/* If the runner has gone, the missing answer says so. */
void runner_flush(struct runner *runner)
{
	if (runner->answers && runner->unsent->len)
		send(runner->socket, runner->unsent->data, runner->unsent->len, MSG_NOSIGNAL);
	g_byte_array_set_size(runner->unsent, 0);
}

bool runner_receive(struct runner *runner, uint32_t topic, void *answer, size_t size)
{
	const struct ref_health *health = answer;

	runner_flush(runner);
	if (!runner->answers || fread(answer, size, 1, runner->answers) != 1) {
		if (runner->answers)
			fclose(g_steal_pointer(&runner->answers));
		memset(answer, 0, size);
		testbed_add_failure(runner->testbed, REF_TOPIC_BOOT,
				    g_strdup("the runner has ended early"));
		return false;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(health->new_stubs) && health->new_stubs[i]; i++)
		note_stub(runner->testbed, topic, health->new_stubs[i]);
	if (health->status != REF_OK)
		testbed_add_failure(runner->testbed, topic,
				    failure_text(runner->testbed->build, health));
	return health->status == REF_OK;
}

void runner_stop(struct runner *runner)
{
	struct testbed *testbed = runner->testbed;
	uint64_t address;

	if (runner->answers) {
		shutdown(runner->socket, SHUT_WR);
		g_mutex_lock(&testbed->lock);
		while (fread(&address, sizeof(address), 1, runner->answers) == 1)
			g_string_append_printf(testbed->assembly_run, "%#" PRIx64 "\n", address);
		g_mutex_unlock(&testbed->lock);
		fclose(runner->answers);
	}
	/* Its socket closes only when it has ended. One that is still there is stuck. */
	if (runner->pid) {
		kill(runner->pid, SIGKILL);
		waitpid(runner->pid, NULL, 0);
	}
	g_byte_array_unref(runner->unsent);
	g_free(runner);
}
