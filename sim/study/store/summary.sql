-- What sweep, merge, plot and report read. None of it is stored, as it uses the functions of
-- aggregates.c.

-- The results that each workload of a study stands for: those of its commands' last runs.
CREATE TEMP TABLE planned AS
SELECT DISTINCT name, place, study, baseline AS planned_baseline, experiment, seed, policy, boot, profile
FROM plans JOIN totals ON run = (
	SELECT run FROM runs WHERE command = plans.command ORDER BY stored_at DESC, run DESC LIMIT 1);

-- Results are averaged within a unit: an experiment, or all recordings of a study's workload.
CREATE TEMP TABLE grouped AS
SELECT c.*, name, place, study, planned_baseline,
	coalesce(name || char(10) || options || char(10) || settings || char(10) || kernel || version,
		c.experiment) AS unit,
	CASE c.policy WHEN 'recorded' THEN 0 WHEN 'off' THEN 1 WHEN 'prctl' THEN 2 WHEN 'seccomp' THEN 3
		WHEN 'on' THEN 4 WHEN 'rfc-v2' THEN 5 WHEN 'tight' THEN 7 WHEN 'domains' THEN 8
		WHEN 'floor' THEN 9 ELSE 6 END AS policy_order
FROM comparison AS c LEFT JOIN planned AS p ON c.experiment = p.experiment AND c.seed IS p.seed
	AND c.policy = p.policy AND c.boot = p.boot AND c.profile = p.profile;
CREATE INDEX temp.grouped_by_unit ON grouped (unit);

-- A unit's title has no folder in it, and only what tells it from others of the same workload.
CREATE TEMP TABLE units AS
WITH described AS (
	SELECT unit, min(experiment) AS first_experiment, settings, kernel,
		coalesce(name, substr(workload, length(rtrim(workload, replace(workload, '/', ''))) + 1)
			|| iif(kind = 'run' AND run IN (SELECT run FROM inputs WHERE role = 'trace'), ', simulated', ''))
			AS short_name,
		iif(instr(options, '--threat '), substr(options, instr(options, '--threat ') + 9), 'promised') || ' '
			AS from_threat,
		(SELECT group_concat(name || printf('%030.6f', number)) FROM parameters WHERE run = g.run) AS numbers,
		lower(coalesce(:baseline, planned_baseline, (SELECT policy FROM grouped WHERE unit = g.unit
			ORDER BY policy != 'prctl', policy = 'off', policy_order, policy LIMIT 1))) AS baseline
	FROM grouped AS g GROUP BY unit),
titled AS (
	SELECT *, short_name
		|| iif(min(from_threat) OVER namesakes = max(from_threat) OVER namesakes, '',
			', threat ' || substr(from_threat, 1, instr(from_threat, ' ') - 1))
		|| iif(settings = '' OR min(settings) OVER namesakes = max(settings) OVER namesakes, '', ', ' || settings)
		|| iif(min(kernel) OVER namesakes = max(kernel) OVER namesakes, '', ', Linux ' || kernel) AS told_apart
	FROM described WINDOW namesakes AS (PARTITION BY short_name))
SELECT unit, first_experiment, short_name, numbers, baseline,
	told_apart || iif(count(*) OVER (PARTITION BY told_apart) > 1, ', ' || substr(first_experiment, 1, 6), '') AS title
FROM titled;

-- Its rank does not depend on the order in which runs were stored.
CREATE TEMP TABLE ranked AS
SELECT *, policy || iif(boot = '', '', ' [' || boot || ']') AS label,
	max(iif(lower(policy) = baseline, ibpb, NULL)) OVER beside AS baseline_ibpb,
	max(iif(lower(policy) = baseline, run, NULL)) OVER beside AS baseline_run,
	max(iif(lower(policy) = baseline, line, NULL)) OVER beside AS baseline_line,
	dense_rank() OVER (ORDER BY study IS NULL, study, place, coalesce(name, workload), options, kernel, numbers,
		settings, unit, profile, policy_order, policy, boot) AS rank
FROM grouped JOIN units USING (unit)
WINDOW beside AS (PARTITION BY unit, experiment, seed, profile, boot) ORDER BY rank, workload, seed;
CREATE INDEX temp.ranked_by_rank ON ranked (rank);

-- One unknown count makes the mean unknown, and one estimate makes it an estimate.
CREATE TEMP TABLE means AS
SELECT rank, unit, first_experiment AS experiment, min(run) AS run, line, kind, study, title, short_name, label,
	coalesce(name, workload) AS workload, options, settings, kernel, profile, policy, boot,
	substr(profile, length(rtrim(profile, replace(profile, '/', ''))) + 1) AS cpu,
	iif(max(accuracy) = 'unknown', 'unknown', min(accuracy)) AS accuracy, count(*) AS runs,
	iif(count(ibpb) = count(*), avg(ibpb), NULL) AS ibpb, margin(ibpb) AS ibpb_margin,
	iif(count(ibpb_low) = count(*), avg(ibpb_low), NULL) AS ibpb_low,
	iif(count(ibpb_high) = count(*), avg(ibpb_high), NULL) AS ibpb_high,
	avg(ibpb_to_prctl) AS ibpb_to_prctl, avg(ibpb_to_floor) AS ibpb_to_floor,
	baseline, baseline_run, baseline_line,
	iif(count(ibpb) = count(*), 1.0 * sum(ibpb) FILTER (WHERE baseline_ibpb IS NOT NULL) / sum(baseline_ibpb), NULL)
		AS ratio,
	ratio_interval_over_runs(ibpb, baseline_ibpb) AS over_runs,
	avg(cost_ns) AS cost_ns, avg(cost_high_ns) AS cost_high_ns, margin(cost_ns) AS cost_margin_ns,
	avg(share) AS share, avg(share_high) AS share_high, margin(share) AS share_margin,
	avg(saved_ns) AS saved_ns, avg(saved_high_ns) AS saved_high_ns, margin(saved_ns) AS saved_margin_ns,
	avg(unpriced) AS unpriced, min(prices_ibpb) AS prices_ibpb,
	max(at_least) AS at_least, max(left_out) AS left_out,
	iif(max(exposure_accuracy) = 'unknown', 'unknown', min(exposure_accuracy)) AS exposure_accuracy,
	iif(count(exposed_entries) = count(*), avg(exposed_entries), NULL) AS exposed_entries,
	margin(exposed_entries) AS exposed_entries_margin,
	avg(exposed_ns) AS exposed_ns, avg(busy_ns) AS busy_ns
FROM ranked GROUP BY rank;

CREATE TEMP TABLE intervals AS
SELECT rank, CASE
	WHEN ratio IS NULL OR lower(policy) = baseline THEN NULL
	WHEN runs > 1 THEN over_runs
	WHEN kind = 'replay' THEN (
		SELECT ratio_interval_over_time(own, other) FROM (
			SELECT a.ibpb AS own, b.ibpb AS other FROM series AS a JOIN series AS b USING (start_ns)
			WHERE a.run = m.run AND a.line = m.line AND b.run = baseline_run AND b.line = baseline_line
			ORDER BY start_ns))
	END AS interval
FROM means AS m;

CREATE TEMP TABLE summary AS
SELECT *, json_extract(interval, '$[0]') AS ratio_low, json_extract(interval, '$[1]') AS ratio_high,
	iif(interval IS NULL, NULL, iif(runs > 1, 'runs', 'blocks')) AS interval_method
FROM means JOIN intervals USING (rank) ORDER BY rank;

CREATE TEMP VIEW task_summary AS
SELECT rank, s.experiment, s.study, s.title, s.workload, s.options, s.settings, s.kernel, s.profile, s.policy, s.boot,
	t.name AS task, count(*) AS runs,
	avg(operations_per_s) AS operations_per_s, margin(operations_per_s) AS operations_per_s_margin,
	avg(latency_p99_ns) AS latency_p99_ns, margin(latency_p99_ns) AS latency_p99_margin_ns,
	avg(missed_deadlines) AS missed_deadlines, margin(missed_deadlines) AS missed_deadlines_margin
FROM ranked AS r JOIN tasks AS t USING (run, line) JOIN summary AS s USING (rank)
GROUP BY rank, t.name ORDER BY rank, t.name;

SELECT DISTINCT policy FROM summary;
