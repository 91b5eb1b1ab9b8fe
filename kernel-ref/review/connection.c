#include "kernel-ref/review/connection.h"

#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/core/kernel.h"

struct connection {
	struct kernel_build *build;
	uint32_t serial;
	GPid pid;
	int socket;
	GMutex lock;
	GHashTable *replies;
	struct ref_choices choices;
	GError *error;
};

struct remembered {
	struct ref_request request;
	struct ref_reply reply;
	uint32_t serial; /* of the connection */
};

G_STATIC_ASSERT(sizeof(struct ref_request) % sizeof(uint64_t) == 0);

enum {
	RECENT_BITS = 15
};

/* A search makes a hundred million requests, most of them repeats, and must not wait for a lock. */
static GPrivate recent_replies = G_PRIVATE_INIT(g_free);

static guint hash_request(gconstpointer request)
{
	uint64_t words[sizeof(struct ref_request) / sizeof(uint64_t)];
	uint64_t hash = 0;

	memcpy(words, request, sizeof(words));
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		hash = ((hash ^ hash >> 29) + words[i]) * 0x9e3779b97f4a7c15;
	return (guint)(hash >> 32);
}

static gboolean same_request(gconstpointer a, gconstpointer b)
{
	return memcmp(a, b, sizeof(struct ref_request)) == 0;
}

static const char *name_or(const struct connection *connection, uint64_t address,
			   const char *otherwise)
{
	const char *name = kernel_build_symbol(connection->build, address);

	return name ? name : otherwise;
}

static void explain_failure(struct connection *connection, const struct ref_reply *reply)
{
	const GStrv missing = connection->build->missing;
	const uint64_t page = (reply->address - REF_MISSING_BASE) / REF_PAGE;
	const char *function = name_or(connection, reply->pc, "the kernel's code");
	const char *variable = name_or(connection, reply->address, "a variable");
	GError **error = &connection->error;

	if (reply->status == REF_TIMEOUT)
		fail(error, "a step does not end: it was stopped in %s", function);
	else if (reply->status == REF_STRAY_POINTER)
		fail(error,
		     "cannot capture the state: '%s' keeps a reference to a task or mm that the "
		     "search cannot follow",
		     variable);
	else if (reply->status == REF_ENDLESS)
		fail(error,
		     "cannot capture the state: '%s' takes ever new values, as a counter does",
		     variable);
	else if (reply->status == REF_NO_PAUSE)
		fail(error,
		     "an idle stay, a dying CPU or a VM entry returns without having reached "
		     "MWAIT, HLT or the guest");
	else if (page < g_strv_length(missing))
		fail(error, "the kernel's code reaches '%s', which the shim lacks", missing[page]);
	else
		fail(error,
		     "%s faults at address %#" PRIx64
		     ": it needs state or an instruction that the shim lacks",
		     function, reply->address);
}

static bool receive(const struct connection *connection, void *data, size_t size)
{
	return recv(connection->socket, data, size, MSG_WAITALL) == (ssize_t)size;
}

static void receive_reply(struct connection *connection, struct ref_reply *reply)
{
	if (!receive(connection, reply, sizeof(*reply)))
		fail(&connection->error, "the runner in %s has ended without a word",
		     connection->build->folder);
	else if (reply->status != REF_OK)
		explain_failure(connection, reply);
	if (connection->error)
		g_atomic_int_set(&connection->build->has_failed, true);
}

static void receive_choices(struct connection *connection)
{
	struct ref_choices choices;

	if (!receive(connection, &choices, sizeof(choices)))
		fail(&connection->error, "the runner in %s has ended during its boot",
		     connection->build->folder);
	else if (choices.idle_count > MAX_IDLE_STATES)
		fail(&connection->error, "intel_idle has %d states, and there is room for %d",
		     choices.idle_count, MAX_IDLE_STATES);
	else
		connection->choices = choices;
}

const struct ref_choices *connection_choices(const struct connection *connection)
{
	return &connection->choices;
}

struct connection *connection_open(struct kernel_build *build, uint32_t features,
				   const char *cmdline)
{
	static gint last_serial;
	struct connection *connection = g_new0(struct connection, 1);
	g_autofree char *program = g_build_filename(build->folder, "runner", NULL);
	g_autofree char *number = g_strdup_printf("%u", features);
	const char *const argv[] = { program, number, cmdline, NULL };
	struct ref_reply reply;
	int ends[2] = { -1, -1 };

	connection->build = build;
	connection->serial = (uint32_t)g_atomic_int_add(&last_serial, 1) + 1;
	connection->replies = g_hash_table_new_full(hash_request, same_request, g_free, NULL);
	g_mutex_init(&connection->lock);
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
		fail_errno(&connection->error, "connect to", program);
	else
		g_spawn_async_with_pipes_and_fds(
			NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, ends[1], ends[1],
			-1, NULL, NULL, 0, &connection->pid, NULL, NULL, NULL, &connection->error);
	close(ends[1]);
	connection->socket = ends[0];
	if (!connection->error)
		receive_reply(connection, &reply);
	if (!connection->error)
		receive_choices(connection);
	return connection;
}

static void ask_runner(struct connection *connection, const struct ref_request *request,
		       struct ref_reply *reply)
{
	struct remembered *known = g_hash_table_lookup(connection->replies, request);

	if (!known && !connection->error) {
		known = g_new0(struct remembered, 1);
		known->request = *request;
		g_hash_table_add(connection->replies, known);
		/* If the runner has gone, the reply says so. */
		send(connection->socket, request, sizeof(*request), MSG_NOSIGNAL);
		receive_reply(connection, &known->reply);
	}
	*reply = connection->error ? (struct ref_reply){ 0 } : known->reply;
}

void connection_ask(struct connection *connection, const struct ref_request *request,
		    struct ref_reply *reply)
{
	struct remembered *recent = g_private_get(&recent_replies);

	if (g_atomic_int_get(&connection->build->has_failed)) {
		*reply = (struct ref_reply){ 0 };
		return;
	}
	if (!recent) {
		recent = g_new0(struct remembered, 1U << RECENT_BITS);
		g_private_set(&recent_replies, recent);
	}
	recent += (hash_request(request) + connection->serial) % (1U << RECENT_BITS);
	if (recent->serial != connection->serial || !same_request(&recent->request, request)) {
		recent->serial = connection->serial;
		recent->request = *request;
		g_mutex_lock(&connection->lock);
		ask_runner(connection, request, &recent->reply);
		g_mutex_unlock(&connection->lock);
	}
	*reply = recent->reply;
}

bool connection_close(struct connection *connection, GError **error)
{
	const bool ok = !connection->error;
	uint64_t pc;

	shutdown(connection->socket, SHUT_WR);
	while (ok && receive(connection, &pc, sizeof(pc)))
		g_hash_table_add(connection->build->functions_run,
				 (gpointer)name_or(connection, pc, ""));
	close(connection->socket);
	if (connection->pid)
		waitpid(connection->pid, NULL, 0);
	if (!ok)
		g_propagate_error(error, connection->error);
	g_hash_table_unref(connection->replies);
	g_mutex_clear(&connection->lock);
	g_free(connection);
	return ok;
}
