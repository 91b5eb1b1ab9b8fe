#include "sim/sched/traced/workload.h"

static void free_thread(gpointer thread)
{
	g_array_unref(((struct traced_thread *)thread)->deeds);
	g_free(thread);
}

struct workload *workload_new(void)
{
	struct workload *workload = g_new(struct workload, 1);

	*workload = (struct workload){
		.threads = g_ptr_array_new_with_free_func(free_thread),
		.processes = g_ptr_array_new_with_free_func(g_free),
		.steps = g_array_new(FALSE, FALSE, sizeof(struct traced_step)),
		.images = g_array_new(FALSE, FALSE, sizeof(struct jit_image)),
		.tolls = g_array_new(FALSE, TRUE, sizeof(struct toll)),
		.cpus = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
	};
	g_array_set_size(workload->tolls, 1);
	return workload;
}

void workload_free(struct workload *workload)
{
	if (!workload)
		return;
	g_ptr_array_unref(workload->threads);
	g_ptr_array_unref(workload->processes);
	g_array_unref(workload->steps);
	g_array_unref(workload->images);
	g_array_unref(workload->tolls);
	g_array_unref(workload->cpus);
	g_free(workload);
}
