#include "sim/live/program_calibration.h"

#include <math.h>

#include "sim/base/text.h"
#include "sim/live/calibration.h"

enum {
	FEWEST_ROUNDS = 11,
	ROUNDS_BETWEEN_FITS = 10,
	MOST_ROUNDS = 101,
	FEWEST_INTERRUPTIONS = 100,
};

/* No round is begun after this, except for the fewest. */
static const double patience_ns = 300e9;
/* In a shorter run, most of the time goes on starting the program. */
static const double least_cpu_ns = 50e6;
/* With more work than this between two switches, their barriers are lost in the noise. */
static const double longest_turn_ns = 500e3;
/* The share of a count of barriers that may be in doubt. */
static const double count_doubt = 0.15;
/* If the flag changes the number of switches by more, the two runs do different work. */
static const double schedule_change = 0.25;
static const double widest_slowdown_margin = 0.05;

struct session {
	struct program_calibration *calibration;
	const struct workload *workload;
	workload_runner run;
	struct workload_usage rounds[MOST_ROUNDS][CONDITIONS];
};

static bool is_measured(const struct program_calibration *calibration, enum protection protection)
{
	return !calibration->figures[protection].left_out;
}

static bool has_any_figure(const struct program_calibration *calibration, GError **error)
{
	const struct program_figure *figures = calibration->figures;

	for (enum protection each = 0; each < PROTECTIONS; each++)
		if (is_measured(calibration, each))
			return true;
	return fail(error, "no protection can be measured. %s. %s. %s",
		    figures[PROTECTION_IBPB].left_out, figures[PROTECTION_STIBP].left_out,
		    figures[PROTECTION_SSBD].left_out);
}

bool program_calibration_begin(struct program_calibration *calibration, struct workload *workload,
			       GError **error)
{
	*calibration = (struct program_calibration){ 0 };
	for (enum protection each = 0; each < PROTECTIONS; each++) {
		calibration->figures[each].left_out = protection_obstacle(workload->controls, each);
		workload->can_choose[each] = is_measured(calibration, each);
	}
	return has_any_figure(calibration, error);
}

void program_calibration_clear(struct program_calibration *calibration)
{
	for (enum protection each = 0; each < PROTECTIONS; each++)
		g_clear_pointer(&calibration->figures[each].left_out, g_free);
}

static bool run_once(const struct session *session, enum condition condition, bool with_census,
		     struct workload_usage *usage, GError **error)
{
	static const char *const circumstances[CONDITIONS] = {
		[CONDITION_FLAGGED] = "with PR_SPEC_INDIRECT_BRANCH disabled, ",
		[CONDITION_SSBD] = "with SSBD, ",
	};

	if (session->run(session->workload, condition, with_census, usage, error))
		return true;
	if (circumstances[condition])
		g_prefix_error(error, "%s", circumstances[condition]);
	return false;
}

/* Its own switches can be counted as barriers only if they are between processes, and frequent. */
static bool own_barriers_serve(const struct workload_usage *plain,
			       const struct workload_usage *flagged)
{
	return flagged->crossings >= (1 - count_doubt) * flagged->switches &&
	       plain->switches * longest_turn_ns >= plain->cpu_ns &&
	       fabs(flagged->switches - plain->switches) <= schedule_change * plain->switches;
}

/*
 * After each idle spell the command comes back through a barrier that is not among the
 * interruptions, so those must be far more.
 */
static const char *waker_obstacle(const struct workload_usage *plain,
				  const struct workload_usage *woken)
{
	if (plain->idle_spells > count_doubt * MAX(woken->interruptions, FEWEST_INTERRUPTIONS))
		return "it sleeps too often";
	if (woken->interruptions < FEWEST_INTERRUPTIONS)
		return "the scheduler seldom lets another process interrupt it";
	return NULL;
}

static bool choose_method(const struct session *session, GError **error)
{
	struct program_calibration *calibration = session->calibration;
	const bool flag_sets_stibp = is_measured(calibration, PROTECTION_STIBP);
	struct workload_usage plain;
	struct workload_usage other;

	if (!run_once(session, CONDITION_PLAIN, false, &plain, error))
		return false;
	if (!flag_sets_stibp) {
		if (!run_once(session, CONDITION_FLAGGED, true, &other, error))
			return false;
		if (own_barriers_serve(&plain, &other))
			return true;
	}
	calibration->method = BARRIERS_FORCED;
	if (!run_once(session, CONDITION_PLAIN_WAKER, false, &other, error))
		return false;

	const char *obstacle = waker_obstacle(&plain, &other);

	if (!obstacle)
		return true;
	calibration->figures[PROTECTION_IBPB].left_out = g_strdup_printf(
		"IBPB cannot be timed on this command: %s, and barriers cannot be forced on it "
		"in a known number, as %s",
		flag_sets_stibp
			? "flagging it also turns on STIBP"
			: "its switches are too few or too irregular, or may be between threads",
		obstacle);
	if (flag_sets_stibp)
		calibration->figures[PROTECTION_STIBP].left_out =
			g_strdup("STIBP cannot be told apart from the barriers that come with it, "
				 "whose cost is unknown");
	return true;
}

/* The first run fills the caches, and shows whether the command is fit to be timed. */
static bool rehearse(const struct session *session, GError **error)
{
	struct workload_usage first;

	if (!run_once(session, CONDITION_PLAIN, true, &first, error))
		return false;
	if (first.cpu_ns < least_cpu_ns) {
		g_autofree char *took = text_duration(first.cpu_ns);

		return fail(error,
			    "the command took %s of CPU time, which is too little to time; give it "
			    "about a second of work",
			    took);
	}
	return (!is_measured(session->calibration, PROTECTION_IBPB) ||
		choose_method(session, error)) &&
	       has_any_figure(session->calibration, error);
}

static bool is_needed(const struct program_calibration *calibration, enum condition condition)
{
	const bool with_barriers = is_measured(calibration, PROTECTION_IBPB);

	switch (condition) {
	case CONDITION_FLAGGED:
		return is_measured(calibration, PROTECTION_STIBP) ||
		       (with_barriers && calibration->method == BARRIERS_OWN);
	case CONDITION_SSBD:
		return is_measured(calibration, PROTECTION_SSBD);
	case CONDITION_PLAIN_WAKER:
	case CONDITION_FLAGGED_WAKER:
		return with_barriers && calibration->method == BARRIERS_FORCED;
	default:
		return true;
	}
}

/* Each round begins one condition later than the last, so that none is always first. */
static bool run_round(struct session *session, double *elapsed_ns, GError **error)
{
	const uint32_t round = session->calibration->rounds++;
	enum condition needed[CONDITIONS];
	uint32_t count = 0;

	for (enum condition each = 0; each < CONDITIONS; each++)
		if (is_needed(session->calibration, each))
			needed[count++] = each;
	for (uint32_t i = 0; i < count; i++) {
		const enum condition condition = needed[(round + i) % count];
		struct workload_usage *usage = &session->rounds[round][condition];

		if (!run_once(session, condition, false, usage, error)) {
			g_prefix_error(error, "in round %u, ", round + 1);
			return false;
		}
		*elapsed_ns += usage->wall_ns;
	}
	return true;
}

/* The functions below each take one round, with a usage for each condition. */
static double plain_cpu_ns(const struct workload_usage *round)
{
	return round[CONDITION_PLAIN].cpu_ns;
}

static double plain_switches(const struct workload_usage *round)
{
	return round[CONDITION_PLAIN].switches;
}

static double own_barriers(const struct workload_usage *round)
{
	return round[CONDITION_FLAGGED].switches;
}

static double forced_barriers(const struct workload_usage *round)
{
	return 2 * round[CONDITION_FLAGGED_WAKER].interruptions;
}

static double added_for_each(const struct workload_usage *round, enum condition condition,
			     double count)
{
	return (round[condition].cpu_ns - plain_cpu_ns(round)) / MAX(count, 1);
}

static double own_barrier_ns(const struct workload_usage *round)
{
	return added_for_each(round, CONDITION_FLAGGED, own_barriers(round));
}

/* Linux charges a switch to the task that comes in, so the waker pays for one barrier of two. */
static double interruption_ns(const struct workload_usage *round, enum condition condition)
{
	return added_for_each(round, condition, round[condition].interruptions) +
	       round[condition].wake_ns;
}

static double forced_barrier_ns(const struct workload_usage *round)
{
	return (interruption_ns(round, CONDITION_FLAGGED_WAKER) -
		interruption_ns(round, CONDITION_PLAIN_WAKER)) /
	       2;
}

static double flagged_slowdown(const struct workload_usage *round)
{
	return round[CONDITION_FLAGGED].cpu_ns / plain_cpu_ns(round);
}

static double ssbd_slowdown(const struct workload_usage *round)
{
	return round[CONDITION_SSBD].cpu_ns / plain_cpu_ns(round);
}

static struct estimate median_of(const struct session *session,
				 double (*of_round)(const struct workload_usage *round))
{
	double values[MOST_ROUNDS];

	for (uint32_t round = 0; round < session->calibration->rounds; round++)
		values[round] = of_round(session->rounds[round]);
	return estimate_median(values, session->calibration->rounds);
}

/*
 * The flag that turns on STIBP also brings barriers, whose time is taken off. That time is rough,
 * because not every switch is a barrier and the cost is that of a forced one. So the interval
 * allows for anything from none of it to twice as much.
 */
static void fit_stibp(const struct session *session)
{
	struct program_calibration *calibration = session->calibration;
	const struct estimate *barrier = &calibration->figures[PROTECTION_IBPB].estimate;
	struct program_figure *stibp = &calibration->figures[PROTECTION_STIBP];
	const double share =
		median_of(session, own_barriers).value * barrier->value / calibration->cpu_ns;

	stibp->estimate = median_of(session, flagged_slowdown);
	stibp->estimate.value -= share;
	stibp->estimate.interval.low -= 2 * share;
	if (share > widest_slowdown_margin / 2 && barrier_is_clear(barrier))
		stibp->left_out = g_strdup_printf(
			"STIBP cannot be told apart from the barriers that come with it, which add "
			"about %.0f%% to this command's time; use a load that switches less often",
			100 * share);
}

static bool check_figure(const struct session *session, enum protection protection, GError **error)
{
	static const char advice[] =
		"try again on an idle machine, with a command that always does the same work";
	const struct estimate *estimate = &session->calibration->figures[protection].estimate;
	const struct range *interval = &estimate->interval;
	const uint32_t rounds = session->calibration->rounds;

	if (protection == PROTECTION_IBPB)
		return barrier_is_clear(estimate) ||
		       fail(error,
			    "the result is too noisy, or the hypervisor drops IBPB: after %u "
			    "rounds a barrier took from %.0f to %.0f ns; %s",
			    rounds, interval->low, interval->high, advice);
	return estimate_is_within(estimate, widest_slowdown_margin) ||
	       fail(error,
		    "the result is too noisy: after %u rounds the slowdown under %s was from "
		    "%.3f to %.3f; %s",
		    rounds, protection_names[protection], interval->low, interval->high, advice);
}

static bool fit(const struct session *session, GError **error)
{
	struct program_calibration *calibration = session->calibration;
	const bool is_own = calibration->method == BARRIERS_OWN;

	calibration->cpu_ns = median_of(session, plain_cpu_ns).value;
	calibration->switches = median_of(session, plain_switches).value;
	if (is_measured(calibration, PROTECTION_IBPB)) {
		calibration->figures[PROTECTION_IBPB].estimate =
			median_of(session, is_own ? own_barrier_ns : forced_barrier_ns);
		calibration->barriers =
			median_of(session, is_own ? own_barriers : forced_barriers).value;
	}
	if (is_measured(calibration, PROTECTION_STIBP))
		fit_stibp(session);
	if (is_measured(calibration, PROTECTION_SSBD))
		calibration->figures[PROTECTION_SSBD].estimate = median_of(session, ssbd_slowdown);
	for (enum protection each = 0; each < PROTECTIONS; each++)
		if (is_measured(calibration, each) && !check_figure(session, each, error))
			return false;
	return true;
}

bool program_calibration_measure(struct program_calibration *calibration,
				 const struct workload *workload, workload_runner run,
				 void (*on_progress)(double share), GError **error)
{
	struct session session = { calibration, workload, .run = run };
	double elapsed_ns = 0;

	on_progress(0);
	if (!rehearse(&session, error))
		return false;
	while (run_round(&session, &elapsed_ns, error)) {
		const double rounds = calibration->rounds;
		const double share = MIN(rounds / FEWEST_ROUNDS,
					 MAX(rounds / MOST_ROUNDS, elapsed_ns / patience_ns));

		if (share >= 1)
			return fit(&session, error);
		on_progress(share);
		if (calibration->rounds >= FEWEST_ROUNDS &&
		    (calibration->rounds - FEWEST_ROUNDS) % ROUNDS_BETWEEN_FITS == 0 &&
		    fit(&session, NULL))
			return true;
	}
	return false;
}
