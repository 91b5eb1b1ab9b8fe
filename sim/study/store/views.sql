-- What sweep, plot and report read. These are not stored: margin() is the program's own function.

-- Its rank does not depend on the order in which runs were stored.
CREATE TEMP VIEW ranked AS
SELECT *, trim(workload || ' ' || options) || iif(kernel = '6.1', '', ' --kernel ' || kernel) AS subject,
	policy || iif(boot = '', '', ' [' || boot || ']') AS label,
	dense_rank() OVER (ORDER BY workload, options, kernel,
		(SELECT group_concat(name || printf('%030.6f', number)) FROM parameters WHERE run = c.run),
		settings, experiment, profile,
		CASE policy WHEN 'recorded' THEN 0 WHEN 'off' THEN 1 WHEN 'prctl' THEN 2 WHEN 'seccomp' THEN 3
			WHEN 'on' THEN 4 WHEN 'rfc-v2' THEN 5 WHEN 'floor' THEN 7 ELSE 6 END,
		policy, boot) AS rank
FROM comparison AS c ORDER BY rank, seed;

CREATE TEMP VIEW summary AS
SELECT rank, experiment, min(run) AS run, kind, subject, label, workload, options, settings, kernel,
	profile, policy, boot, max(accuracy) AS accuracy, count(*) AS runs,
	avg(ibpb) AS ibpb, margin(ibpb) AS ibpb_margin,
	avg(ibpb_to_prctl) AS ibpb_to_prctl, avg(ibpb_to_floor) AS ibpb_to_floor,
	avg(cost_ns) AS cost_ns, avg(cost_high_ns) AS cost_high_ns, margin(cost_ns) AS cost_margin_ns,
	avg(share) AS share, avg(share_high) AS share_high, margin(share) AS share_margin,
	avg(saved_ns) AS saved_ns, avg(saved_high_ns) AS saved_high_ns, margin(saved_ns) AS saved_margin_ns,
	avg(unpriced) AS unpriced, min(prices_ibpb) AS prices_ibpb,
	max(at_least) AS at_least, max(left_out) AS left_out,
	max(exposure_accuracy) AS exposure_accuracy,
	avg(exposed_entries) AS exposed_entries, margin(exposed_entries) AS exposed_entries_margin,
	avg(exposed_ns) AS exposed_ns, avg(busy_ns) AS busy_ns
FROM ranked GROUP BY rank ORDER BY rank;

CREATE TEMP VIEW task_summary AS
SELECT rank, experiment, workload, options, settings, kernel, profile, policy, boot, name AS task,
	count(*) AS runs,
	avg(operations_per_s) AS operations_per_s, margin(operations_per_s) AS operations_per_s_margin,
	avg(latency_p99_ns) AS latency_p99_ns, margin(latency_p99_ns) AS latency_p99_margin_ns,
	avg(missed_deadlines) AS missed_deadlines, margin(missed_deadlines) AS missed_deadlines_margin
FROM ranked JOIN tasks USING (run, line) GROUP BY rank, name ORDER BY rank, name;
