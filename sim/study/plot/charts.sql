-- The data of each chart, for the selection in the bindings.

DROP TABLE IF EXISTS temp.anchor;
CREATE TEMP TABLE anchor AS
SELECT *, :policies AS policies, :parameter AS parameter FROM ranked
WHERE profile = coalesce(:profile, profile) COLLATE NOCASE AND (:run IS NULL OR experiment IN (
	SELECT experiment FROM runs WHERE run = :run OR (length(:run) > 5 AND instr(experiment, :run) = 1)))
ORDER BY run = :run DESC, stored_at DESC, run DESC, rank LIMIT 1;

-- On the anchor's CPU, of the policies that were asked for.
CREATE TEMP VIEW IF NOT EXISTS wanted AS
SELECT s.*, s.label || CASE s.accuracy WHEN 'exact' THEN '' WHEN 'estimated' THEN ' (est.)'
	ELSE ' (unknown)' END AS name, s.experiment = a.experiment AS is_anchored
FROM summary AS s JOIN anchor AS a USING (profile)
WHERE policies = '[]' OR s.policy COLLATE NOCASE IN (SELECT value FROM json_each(policies));

-- A chart without means shows the first seed.
CREATE TEMP VIEW IF NOT EXISTS first_seed AS
SELECT r.run, line, rank, min(seed), r.policy, r.ibpb, w.name AS label
FROM ranked AS r JOIN wanted AS w USING (rank) WHERE is_anchored GROUP BY rank;

CREATE TEMP VIEW IF NOT EXISTS chart_causes AS
SELECT avg(ibpb_switch), avg(ibpb_prctl), avg(ibpb_bpf), avg(ibpb_vcpu), avg(ibpb_user_return),
	avg(ibpb_entry), name, w.ibpb IS NOT NULL AS known
FROM ranked JOIN wanted AS w USING (rank) WHERE is_anchored GROUP BY rank ORDER BY rank;

CREATE TEMP VIEW IF NOT EXISTS chart_tradeoff AS
SELECT *, exposed_entries AS x FROM wanted WHERE is_anchored AND x IS NOT NULL AND ibpb IS NOT NULL
ORDER BY rank;

CREATE TEMP VIEW IF NOT EXISTS chart_time AS
SELECT label AS name, start_ns, width_ns, s.ibpb, max(start_ns + width_ns) OVER () AS end_ns
FROM first_seed JOIN series AS s USING (run, line) WHERE s.ibpb IS NOT NULL AND width_ns > 0
ORDER BY rank, start_ns;

-- The experiments that differ from the anchor's in one parameter alone.
CREATE TEMP VIEW IF NOT EXISTS family AS
WITH described AS (
	SELECT runs.*, name, number, unit,
		(SELECT group_concat(name || '=' || value, ', ') FROM parameters
		 WHERE run = runs.run AND name != p.name) AS rest,
		(SELECT group_concat(sha256) FROM inputs
		 WHERE run = runs.run AND role IN ('trace', 'machine', 'scenario')) AS content
	FROM runs JOIN parameters AS p USING (run) WHERE number IS NOT NULL)
SELECT DISTINCT d.experiment, name AS parameter, d.number, unit, d.rest
FROM described AS a JOIN described AS d USING (workload, options, kernel, version, name, unit)
WHERE a.run = (SELECT run FROM anchor) AND a.rest IS d.rest AND a.content IS d.content
	AND name = coalesce((SELECT parameter FROM anchor), name);

CREATE TEMP VIEW IF NOT EXISTS sweep_axis AS
SELECT parameter, rest, min(number) AS least, max(number) AS most,
	iif(unit != 'ns', 1, iif(min(number) < 1e5, 1e3, 1e6)) AS scale,
	CASE unit WHEN '' THEN 'count' WHEN 'ns' THEN iif(min(number) < 1e5, 'µs', 'ms') ELSE unit END AS shown_unit
FROM family GROUP BY parameter HAVING least < most ORDER BY parameter LIMIT 1;

CREATE TEMP VIEW IF NOT EXISTS chart_sweep AS
SELECT wanted.*, sweep_axis.*, number / scale AS x
FROM wanted JOIN family USING (experiment) JOIN sweep_axis USING (parameter) WHERE ibpb IS NOT NULL
ORDER BY min(rank) OVER (PARTITION BY name), number;

-- A full grid. The ten names with the most barriers have rows of their own.
CREATE TEMP VIEW IF NOT EXISTS chart_pairs AS
WITH one AS (SELECT * FROM first_seed WHERE ibpb > 0 ORDER BY policy != 'prctl', rank LIMIT 1),
pairs AS (
	SELECT iif(previous = '', '(none)', previous) AS previous, name, b.ibpb
	FROM one JOIN breakdowns AS b USING (run, line) WHERE split = 'pair' AND b.ibpb > 0),
top AS (
	SELECT name, sum(ibpb) AS total
	FROM (SELECT name, ibpb FROM pairs UNION ALL SELECT previous, ibpb FROM pairs)
	GROUP BY name ORDER BY total DESC, name LIMIT 10),
folded AS (
	SELECT iif(previous IN (SELECT name FROM top), previous, '(other)') AS previous,
		iif(name IN (SELECT name FROM top), name, '(other)') AS name, sum(ibpb) AS ibpb
	FROM pairs GROUP BY 1, 2),
names AS (
	SELECT name, coalesce(total, 0) AS total
	FROM (SELECT name FROM folded UNION SELECT previous FROM folded) LEFT JOIN top USING (name))
SELECT (SELECT label FROM one) AS label, y.name AS previous, x.name AS name, coalesce(ibpb, 0) AS ibpb
FROM names AS y CROSS JOIN names AS x LEFT JOIN folded AS f ON f.previous = y.name AND f.name = x.name
ORDER BY y.total DESC, y.name, x.total DESC, x.name;

SELECT * FROM anchor;
