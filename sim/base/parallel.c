#include "sim/base/parallel.h"

enum {
	LOOK_EVERY_US = 100000
};

struct team {
	void (*work)(void *data, uint32_t piece, gauge *done);
	void *data;
	gauge *gauges;
	GAsyncQueue *ended;
};

static void do_piece(gpointer own_gauge, gpointer data)
{
	const struct team *team = data;
	gauge *done = own_gauge;

	team->work(team->data, (uint32_t)(done - team->gauges), done);
	gauge_raise(done, 1);
	g_async_queue_push(team->ended, own_gauge);
}

void work_in_parallel(uint32_t pieces, void (*work)(void *data, uint32_t piece, gauge *done),
		      void *data, progress_handler on_progress)
{
	struct team team = { work, data, g_new0(gauge, pieces), g_async_queue_new() };
	GThreadPool *pool =
		g_thread_pool_new(do_piece, &team, (gint)g_get_num_processors(), FALSE, NULL);

	for (uint32_t piece = 0; piece < pieces; piece++)
		g_thread_pool_push(pool, (gpointer)&team.gauges[piece], NULL);
	for (uint32_t left = pieces; left;) {
		double sum = 0;

		for (uint32_t piece = 0; piece < pieces; piece++)
			sum += (double)atomic_load(&team.gauges[piece]);
		if (on_progress)
			on_progress(sum / pieces);
		left -= g_async_queue_timeout_pop(team.ended, LOOK_EVERY_US) != NULL;
	}
	g_thread_pool_free(pool, FALSE, TRUE);
	g_async_queue_unref(team.ended);
	g_free((gpointer)team.gauges);
}
