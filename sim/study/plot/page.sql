-- The report's tables, besides the summary.

CREATE TEMP VIEW page_runs AS SELECT * FROM runs WHERE run IN (SELECT run FROM latest) ORDER BY command;

-- The counts are the same on every CPU, so the first will do.
CREATE TEMP VIEW page_processes AS
SELECT title AS workload, label AS policy, process, barriers AS ibpb, exposed AS exposed_entries
FROM (
	SELECT title, label, b.name AS process, sum(b.ibpb) AS barriers, sum(b.exposed_entries) AS exposed, rank,
		row_number() OVER (PARTITION BY rank ORDER BY sum(b.ibpb) DESC, b.name) AS standing
	FROM ranked JOIN breakdowns AS b USING (run, line)
	WHERE split = 'process' AND b.ibpb > 0 AND rank IN (SELECT min(rank) FROM ranked GROUP BY unit, label)
	GROUP BY rank, b.name)
WHERE standing <= 5 ORDER BY rank, standing;

CREATE TEMP VIEW page_assumptions AS
SELECT text AS note, group_concat(short_name, ', ') AS workloads
FROM (SELECT DISTINCT text, short_name FROM notes JOIN ranked USING (run) ORDER BY short_name)
GROUP BY text;

CREATE TEMP VIEW page_inputs AS
SELECT role, name, sha256, max(stored_at) AS last_used FROM inputs JOIN page_runs USING (run) GROUP BY 1, 2, 3
UNION SELECT 'program', 'ibpbsim ' || version, NULL, max(stored_at) FROM page_runs GROUP BY version;

-- For each workload, its latest settings, and the CPU whose cost is the median there.
CREATE TEMP VIEW page_drawn AS
WITH drawn AS (SELECT unit, max(stored_at) FROM ranked GROUP BY short_name, options, kernel),
cpus AS (
	SELECT unit, min(rank) AS rank, title, profile, sum(min(prices_ibpb)) OVER (PARTITION BY unit) AS priced,
		row_number() OVER (PARTITION BY unit ORDER BY min(prices_ibpb) DESC, max(cost_ns)) AS place
	FROM summary JOIN drawn USING (unit) GROUP BY unit, profile)
SELECT * FROM cpus WHERE place = max((priced + 1) / 2, 1) ORDER BY rank;

-- For each of those, the cheapest of the real policies that leave the least exposure.
CREATE TEMP VIEW page_findings AS
SELECT *, group_concat(label, ', ') AS labels, count(*) AS ties FROM (
	SELECT s.*, rank() OVER (PARTITION BY unit ORDER BY exposed_entries NULLS LAST, ibpb) AS standing
	FROM summary AS s JOIN page_drawn USING (unit, profile)
	WHERE ibpb IS NOT NULL AND policy NOT IN ('off', 'floor') ORDER BY s.rank)
WHERE standing = 1 GROUP BY unit ORDER BY min(rank);
