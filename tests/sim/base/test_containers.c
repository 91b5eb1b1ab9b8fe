/* The simulator's own containers, against the obvious way of doing the same. */
#include "sim/base/agenda.h"
#include "sim/core/histogram.h"
#include "sim/sched/run_queue.h"
#include "tests/support/command.h"

enum {
	ITEMS = 37,
	ROUNDS = 5000
};

static uint32_t index_of_least(const uint64_t *keys, uint32_t count)
{
	uint32_t least = 0;

	for (uint32_t i = 1; i < count; i++)
		least = keys[i] < keys[least] ? i : least;
	return least;
}

Test(containers, the_agenda_gives_the_earliest_and_of_equals_the_lowest_id)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct agenda agenda = { 0 };
	uint64_t times[ITEMS];

	for (uint32_t round = 0; round < ROUNDS; round++) {
		const uint32_t count = MIN(round + 1, ITEMS);
		const uint32_t id = round < ITEMS ? round : g_rand_int(random) % ITEMS;

		agenda_reserve(&agenda, count);
		times[id] = g_rand_int(random) % 50;
		agenda_set(&agenda, id, times[id]);
		cr_assert_eq(agenda_first(&agenda).id, index_of_least(times, count));
		cr_assert_eq(agenda_first(&agenda).time, times[index_of_least(times, count)]);
	}
	agenda_clear(&agenda);
}

Test(containers, the_run_queue_keeps_its_order_whichever_waiter_leaves)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	struct run_queue queue = { 0 };
	uint64_t keys[ITEMS];

	for (uint64_t round = 0; round < ROUNDS; round++) {
		uint64_t *key =
			round < ITEMS
				? &keys[round]
				: (uint64_t *)run_queue_take(&queue, g_rand_int(random) % ITEMS);
		const uint64_t rank = g_rand_int(random) % 9;

		*key = rank * ROUNDS + round;
		run_queue_add(&queue, (struct waiter){ rank, round, (struct actor *)key });
		cr_assert_eq((uint64_t *)queue.waiters[0].actor,
			     &keys[index_of_least(keys, queue.length)]);
	}
	run_queue_clear(&queue);
}

Test(containers, a_percentile_is_at_most_a_sixty_fourth_high)
{
	static const uint32_t percents[] = { 1, 50, 90, 99, 100 };
	static const uint64_t units[] = { 1, 1000, 1ULL << 50 };

	for_each_case(unit, units) {
		struct histogram histogram = { 0 };

		for (uint64_t i = 1; i <= 1000; i++)
			histogram_add(&histogram, i * *unit);
		for_each_case(percent, percents) {
			const uint64_t exact = *percent * 10 * *unit;
			const uint64_t found = histogram_percentile(&histogram, *percent);

			cr_expect(found >= exact && found <= exact + exact / 64, "p%u", *percent);
		}
		histogram_clear(&histogram);
	}
}
