#include "kernel-ref/review/connection.h"

#include <string.h>

#include "sim/core/kernel.h"

enum {
	LINES = 4, /* one for each search that may run at a time */
	RECENT_BITS = 15
};

/* A runner numbers the blobs, so a connection stays on its line. */
struct line {
	GMutex lock;
	struct runner *runner;
	const struct connection *booted;
};

struct switchboard {
	struct testbed *testbed;
	struct line lines[LINES];
	GPtrArray *connections;
	gint has_failed; /* atomic */
};

struct connection {
	struct switchboard *switchboard;
	struct line *line;
	uint32_t serial;
	struct ref_boot boot;
	struct ref_started started;
	GHashTable *answers;
};

struct remembered {
	struct ref_request request;
	struct ref_answer answer;
	uint32_t serial; /* of the connection */
};

G_STATIC_ASSERT(sizeof(struct ref_request) % sizeof(uint64_t) == 0);

/* A search makes a hundred million requests, most of them repeats, and must not wait for a lock. */
static GPrivate recent_answers = G_PRIVATE_INIT(g_free);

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

static void free_connection(gpointer data)
{
	struct connection *connection = data;

	g_hash_table_unref(connection->answers);
	g_free(connection);
}

struct switchboard *switchboard_new(struct testbed *testbed)
{
	struct switchboard *switchboard = g_new0(struct switchboard, 1);

	switchboard->testbed = testbed;
	switchboard->connections = g_ptr_array_new_with_free_func(free_connection);
	for (struct line *line = switchboard->lines; line < switchboard->lines + LINES; line++) {
		g_mutex_init(&line->lock);
		line->runner = runner_start(testbed);
	}
	return switchboard;
}

void switchboard_free(struct switchboard *switchboard)
{
	for (struct line *line = switchboard->lines; line < switchboard->lines + LINES; line++) {
		runner_stop(line->runner);
		g_mutex_clear(&line->lock);
	}
	g_ptr_array_unref(switchboard->connections);
	g_free(switchboard);
}

bool switchboard_has_failed(struct switchboard *switchboard)
{
	return g_atomic_int_get(&switchboard->has_failed);
}

static void receive(struct connection *connection, void *answer, size_t size)
{
	if (!runner_receive(connection->line->runner, REF_TOPIC_ENGINE, answer, size))
		g_atomic_int_set(&connection->switchboard->has_failed, true);
}

static void boot(struct connection *connection, struct ref_started *started)
{
	struct line *line = connection->line;
	struct ref_selection selection;

	runner_send(line->runner, REF_MESSAGE_SELECT, &connection->boot, sizeof(connection->boot));
	runner_send(line->runner, REF_MESSAGE_START, NULL, 0);
	receive(connection, &selection, sizeof(selection));
	receive(connection, started, sizeof(*started));
	line->booted = connection;
}

struct connection *connection_open(struct switchboard *switchboard, uint32_t features,
				   const char *cmdline)
{
	static gint last_serial;
	struct connection *connection = g_new0(struct connection, 1);
	struct ref_started started;

	connection->switchboard = switchboard;
	connection->line = &switchboard->lines[switchboard->connections->len % LINES];
	connection->serial = (uint32_t)g_atomic_int_add(&last_serial, 1) + 1;
	connection->answers = g_hash_table_new_full(hash_request, same_request, g_free, NULL);
	connection->boot.features = features;
	g_strlcpy(connection->boot.cmdline, cmdline, sizeof(connection->boot.cmdline));
	g_ptr_array_add(switchboard->connections, connection);
	if (switchboard_has_failed(switchboard))
		return connection;
	boot(connection, &started);
	if (started.idle_count > MAX_IDLE_STATES) {
		testbed_add_failure(
			switchboard->testbed, REF_TOPIC_ENGINE,
			g_strdup_printf("intel_idle has %d states, and there is room for %d",
					started.idle_count, MAX_IDLE_STATES));
		g_atomic_int_set(&switchboard->has_failed, true);
	}
	for (size_t i = 0; i < REF_IDLE_STATES; i++)
		started.idle_states[i].name[sizeof(started.idle_states[i].name) - 1] = '\0';
	if (!switchboard_has_failed(switchboard))
		connection->started = started;
	return connection;
}

const struct ref_started *connection_boot(const struct connection *connection)
{
	return &connection->started;
}

static struct ref_answer ask_runner(struct connection *connection,
				    const struct ref_request *request)
{
	struct remembered *known = g_hash_table_lookup(connection->answers, request);
	struct ref_reply reply;

	if (known)
		return known->answer;
	if (connection->line->booted != connection)
		boot(connection, &(struct ref_started){ 0 });
	runner_send(connection->line->runner, REF_MESSAGE_REQUEST, request, sizeof(*request));
	receive(connection, &reply, sizeof(reply));
	if (switchboard_has_failed(connection->switchboard))
		return (struct ref_answer){ 0 };
	known = g_new(struct remembered, 1);
	*known = (struct remembered){ *request, reply.answer, connection->serial };
	g_hash_table_add(connection->answers, known);
	return known->answer;
}

void connection_ask(struct connection *connection, const struct ref_request *request,
		    struct ref_answer *answer)
{
	struct remembered *recent = g_private_get(&recent_answers);

	if (switchboard_has_failed(connection->switchboard)) {
		*answer = (struct ref_answer){ 0 };
		return;
	}
	if (!recent) {
		recent = g_new0(struct remembered, 1U << RECENT_BITS);
		g_private_set(&recent_answers, recent);
	}
	recent += (hash_request(request) + connection->serial) % (1U << RECENT_BITS);
	if (recent->serial != connection->serial || !same_request(&recent->request, request)) {
		recent->serial = connection->serial;
		recent->request = *request;
		g_mutex_lock(&connection->line->lock);
		recent->answer = ask_runner(connection, request);
		g_mutex_unlock(&connection->line->lock);
	}
	*answer = recent->answer;
}
