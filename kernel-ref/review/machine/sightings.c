#include "kernel-ref/review/machine/sightings.h"

static void free_sighting(gpointer sighting)
{
	finding_clear(&((struct sighting *)sighting)->finding);
	g_free(sighting);
}

GPtrArray *sightings_new(void)
{
	return g_ptr_array_new_with_free_func(free_sighting);
}

static gint compare_ranks(gconstpointer a, gconstpointer b)
{
	const struct sighting *first = *(const struct sighting *const *)a;
	const struct sighting *second = *(const struct sighting *const *)b;

	return (first->rank > second->rank) - (first->rank < second->rank);
}

static bool seen_together(const struct sighting *one, const struct sighting *other)
{
	for (size_t i = 0; i < G_N_ELEMENTS(one->outcomes); i++)
		if (one->outcomes[i] & other->outcomes[i])
			return true;
	return false;
}

static void take_finding(GArray *violations, struct sighting *sighting, bool follows)
{
	sighting->finding.follows = follows;
	findings_add(violations, sighting->finding);
	sighting->finding = (struct finding){ 0 };
}

void sightings_group(GPtrArray *sightings, GArray *violations)
{
	g_ptr_array_sort(sightings, compare_ranks);
	for (guint i = 0; i < sightings->len; i++) {
		struct sighting *cause = sightings->pdata[i];

		if (!cause->finding.text)
			continue;
		take_finding(violations, cause, false);
		for (guint j = i + 1; j < sightings->len; j++) {
			struct sighting *other = sightings->pdata[j];

			if (other->finding.text && seen_together(cause, other))
				take_finding(violations, other, true);
		}
	}
}
