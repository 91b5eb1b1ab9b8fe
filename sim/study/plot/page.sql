-- The report's tables, besides the summary.

CREATE TEMP VIEW page_runs AS SELECT * FROM runs WHERE run IN (SELECT run FROM latest) ORDER BY command;

-- The counts are the same on every CPU, so the first will do.
CREATE TEMP VIEW page_processes AS
SELECT subject AS workload, label AS policy, name AS process, barriers AS ibpb, exposed AS exposed_entries
FROM (
	SELECT subject, label, name, sum(b.ibpb) AS barriers, sum(b.exposed_entries) AS exposed, rank,
		row_number() OVER (PARTITION BY rank ORDER BY sum(b.ibpb) DESC, name) AS place
	FROM ranked JOIN breakdowns AS b USING (run, line)
	WHERE split = 'process' AND b.ibpb > 0 AND rank IN (SELECT min(rank) FROM ranked GROUP BY subject, label)
	GROUP BY rank, name)
WHERE place <= 5 ORDER BY rank, place;

CREATE TEMP VIEW page_assumptions AS
SELECT text AS note, group_concat(workload, ', ') AS workloads
FROM (SELECT DISTINCT text, workload FROM notes JOIN page_runs USING (run) ORDER BY workload)
GROUP BY text;

CREATE TEMP VIEW page_inputs AS
SELECT role, name, sha256, max(stored_at) AS last_used FROM inputs JOIN page_runs USING (run) GROUP BY 1, 2, 3
UNION SELECT 'program', 'ibpbsim ' || version, NULL, max(stored_at) FROM page_runs GROUP BY version;

-- For each workload, its latest experiment and the first CPU in that.
CREATE TEMP VIEW page_drawn AS
SELECT min(rank), experiment, profile FROM summary
WHERE experiment IN (SELECT experiment FROM (SELECT experiment, max(stored_at) FROM ranked GROUP BY subject))
GROUP BY experiment ORDER BY 1;
