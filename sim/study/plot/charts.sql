-- The data of each chart, for the selection in the bindings.

DROP TABLE IF EXISTS temp.asked;
CREATE TEMP TABLE asked AS
SELECT '--run' AS option, value FROM json_each(:runs)
UNION ALL SELECT '--cpu', value FROM json_each(:profiles)
UNION ALL SELECT '--policy', value FROM json_each(:policies);

DROP TABLE IF EXISTS temp.run_matches;
CREATE TEMP TABLE run_matches AS
SELECT DISTINCT value, unit FROM asked JOIN ranked
WHERE option = '--run' AND (value COLLATE NOCASE IN (title, short_name, workload)
	OR (length(value) > 5 AND instr(experiment, value) = 1)
	OR experiment IN (SELECT experiment FROM runs WHERE CAST(run AS TEXT) = value));

CREATE TEMP VIEW IF NOT EXISTS chosen_units AS
SELECT unit FROM units
WHERE unit IN (SELECT unit FROM run_matches) OR NOT EXISTS (SELECT 1 FROM asked WHERE option = '--run');

-- On the CPUs, and of the policies, that were asked for.
CREATE TEMP VIEW IF NOT EXISTS on_cpus AS
SELECT * FROM summary WHERE NOT EXISTS (SELECT 1 FROM asked WHERE option = '--cpu')
	OR EXISTS (SELECT 1 FROM asked WHERE option = '--cpu' AND (value COLLATE NOCASE IN (profile, cpu, 'all')));
CREATE TEMP VIEW IF NOT EXISTS offered AS
SELECT * FROM on_cpus WHERE NOT EXISTS (SELECT 1 FROM asked WHERE option = '--policy')
	OR policy COLLATE NOCASE IN (SELECT value FROM asked WHERE option = '--policy');

CREATE TEMP VIEW IF NOT EXISTS not_found AS
SELECT option || ' ' || value AS option FROM asked
WHERE (option = '--run' AND value NOT IN (SELECT value FROM run_matches JOIN on_cpus USING (unit)))
	OR (option = '--cpu' AND NOT EXISTS (SELECT 1 FROM summary JOIN chosen_units USING (unit)
		WHERE value COLLATE NOCASE IN (profile, cpu, 'all')));

-- The one workload and CPU that most charts show: a study's first, or else the latest.
DROP TABLE IF EXISTS temp.anchor;
CREATE TEMP TABLE anchor AS
WITH candidates AS (SELECT * FROM on_cpus JOIN chosen_units USING (unit))
SELECT r.run, c.unit, c.profile, c.cpu, c.title, :parameter AS parameter,
	iif(c.study IS NULL, trim(c.short_name || ' ' || c.options) || iif(c.kernel = '6.1', '', ', Linux ' || c.kernel),
		c.short_name) AS unswept,
	iif(c.study IS NULL, trim(c.short_name || ' ' || c.options) || iif(c.kernel = '6.1', '', ', Linux ' || c.kernel)
		|| iif(c.settings = '', '', ', ' || c.settings), c.title) AS subject,
	(SELECT count(DISTINCT unit) FROM candidates) AS workloads,
	(SELECT count(DISTINCT profile) FROM candidates WHERE unit = c.unit) AS cpus
FROM candidates AS c JOIN ranked AS r USING (rank)
ORDER BY CAST(r.run AS TEXT) IN (SELECT value FROM asked WHERE option = '--run') DESC,
	iif(c.study IS NULL, NULL, rank) NULLS LAST, stored_at DESC, r.run DESC, rank LIMIT 1;

CREATE TEMP VIEW IF NOT EXISTS wanted AS
SELECT * FROM offered WHERE unit = (SELECT unit FROM anchor) AND profile = (SELECT profile FROM anchor);

-- Without --run, a database that has studies compares their workloads alone.
CREATE TEMP VIEW IF NOT EXISTS compared AS
SELECT * FROM offered JOIN chosen_units USING (unit)
WHERE study IS NOT NULL OR EXISTS (SELECT 1 FROM run_matches) OR NOT EXISTS (SELECT 1 FROM planned);

-- A replay has the same barriers on every CPU. A simulation has not, so its heading names the CPU.
CREATE TEMP VIEW IF NOT EXISTS chart_compare AS
SELECT *, title || iif(kind = 'run' AND cpu != '', ', on ' || cpu, '') AS heading,
	max(ratio IS NULL) OVER () AS lacks_ratio
FROM (SELECT *, min(profile) OVER (PARTITION BY unit) AS first_profile FROM compared)
WHERE profile = first_profile ORDER BY rank;

CREATE TEMP VIEW IF NOT EXISTS chart_cpus AS
WITH priced AS (SELECT * FROM compared WHERE prices_ibpb)
SELECT *, iif((SELECT count(DISTINCT unit) FROM priced) > 1, title || ', on ', '') || cpu AS heading,
	(SELECT group_concat(title, '; ') FROM (SELECT DISTINCT title FROM priced)) AS subjects
FROM priced
ORDER BY min(rank) OVER (PARTITION BY unit), max(cost_ns) OVER (PARTITION BY unit, profile) DESC, rank;

CREATE TEMP VIEW IF NOT EXISTS chart_causes AS
SELECT w.policy, w.label, w.accuracy, w.ibpb, avg(ibpb_switch) AS at_switch, avg(ibpb_prctl) AS in_prctl,
	avg(ibpb_bpf) AS in_jit, avg(ibpb_vcpu) AS at_vcpu_load, avg(ibpb_user_return) AS at_return,
	avg(ibpb_entry) AS at_entry
FROM ranked JOIN wanted AS w USING (rank) GROUP BY rank ORDER BY rank;

CREATE TEMP VIEW IF NOT EXISTS chart_tradeoff AS
SELECT *, exposed_entries AS x,
	(SELECT group_concat(label, ', ') FROM wanted WHERE exposed_entries + ibpb IS NULL) AS unknown
FROM wanted WHERE exposed_entries + ibpb IS NOT NULL ORDER BY rank;

-- A chart without means shows the first recording or seed.
CREATE TEMP VIEW IF NOT EXISTS first_run AS
SELECT r.run, r.line, rank, min(r.rowid), r.policy, r.label, r.accuracy, r.ibpb AS total, w.runs
FROM ranked AS r JOIN wanted AS w USING (rank) GROUP BY rank;

-- A short last stretch joins the one before, as its rate would be mostly chance.
CREATE TEMP VIEW IF NOT EXISTS chart_time AS
WITH bins AS (
	SELECT *, max(width_ns) OVER (PARTITION BY rank) AS usual_ns
	FROM first_run JOIN series USING (run, line) WHERE ibpb IS NOT NULL),
joined AS (
	SELECT rank, policy, label, accuracy, total, runs, min(start_ns) AS start_ns, sum(width_ns) AS width_ns,
		sum(ibpb) AS ibpb
	FROM bins GROUP BY rank, iif(2 * width_ns < usual_ns, start_ns - usual_ns, start_ns) HAVING sum(width_ns) > 0)
SELECT *, dense_rank() OVER (ORDER BY rank) AS strip, max(start_ns + width_ns) OVER () AS end_ns,
	max(1e9 * ibpb / width_ns) OVER (PARTITION BY rank) AS peak
FROM joined ORDER BY rank, start_ns;

-- The experiments that differ from the anchor's in one parameter alone.
CREATE TEMP VIEW IF NOT EXISTS family AS
WITH described AS (
	SELECT runs.*, name, value, number, unit AS number_unit,
		(SELECT group_concat(name || '=' || value, ', ') FROM parameters
		 WHERE run = runs.run AND name != p.name) AS rest,
		(SELECT group_concat(sha256) FROM inputs
		 WHERE run = runs.run AND role IN ('trace', 'machine', 'scenario')) AS content
	FROM runs JOIN parameters AS p USING (run))
SELECT DISTINCT d.experiment, name AS parameter, d.value, d.number, d.number_unit, d.rest
FROM described AS a JOIN described AS d USING (kind, workload, options, kernel, version, name)
WHERE a.run = (SELECT run FROM anchor) AND a.rest IS d.rest AND a.content IS d.content
	AND name = coalesce((SELECT parameter FROM anchor), name);

-- It has the unit that most values have.
CREATE TEMP VIEW IF NOT EXISTS sweep_axis AS
SELECT parameter, number_unit, rest, iif(number_unit != 'ns', 1, iif(min(number) < 1e5, 1e3, 1e6)) AS scale,
	CASE number_unit WHEN '' THEN 'count' WHEN 'ns' THEN iif(min(number) < 1e5, 'µs', 'ms') ELSE number_unit END
		AS shown_unit,
	(SELECT group_concat(value, ', ') FROM family WHERE parameter = f.parameter AND number_unit IS NOT f.number_unit)
		AS unplaced
FROM family AS f GROUP BY parameter, number_unit HAVING min(number) < max(number)
ORDER BY parameter, count(*) DESC LIMIT 1;

CREATE TEMP VIEW IF NOT EXISTS chart_sweep AS
SELECT offered.*, points.*
FROM offered JOIN (
	SELECT DISTINCT unit, sweep_axis.*, value, number / scale AS x
	FROM ranked JOIN family USING (experiment) JOIN sweep_axis USING (parameter, number_unit)) AS points USING (unit)
WHERE ibpb IS NOT NULL AND profile = (SELECT profile FROM anchor)
ORDER BY min(rank) OVER (PARTITION BY label), x;

-- A full grid. The seven names with the most barriers have rows of their own.
CREATE TEMP VIEW IF NOT EXISTS chart_pairs AS
WITH one AS (SELECT * FROM first_run WHERE total > 0 ORDER BY policy != 'prctl', rank LIMIT 1),
stored AS (SELECT b.* FROM one JOIN breakdowns AS b USING (run, line) WHERE split IN ('labelled pair', 'pair')),
pairs AS (
	SELECT iif(previous = '', '(none)', previous) AS previous, name, ibpb
	FROM stored WHERE split = (SELECT min(split) FROM stored) AND ibpb > 0),
top AS (
	SELECT name, sum(ibpb) AS total
	FROM (SELECT name, ibpb FROM pairs UNION ALL SELECT previous, ibpb FROM pairs)
	GROUP BY name ORDER BY total DESC, name LIMIT 7),
folded AS (
	SELECT iif(previous IN (SELECT name FROM top), previous, '(other)') AS previous,
		iif(name IN (SELECT name FROM top), name, '(other)') AS name, sum(ibpb) AS ibpb
	FROM pairs GROUP BY 1, 2),
names AS (
	SELECT name, coalesce(total, 0) AS total
	FROM (SELECT name FROM folded UNION SELECT previous FROM folded) LEFT JOIN top USING (name))
SELECT policy, label, accuracy, y.name AS previous, x.name AS name, coalesce(ibpb, 0) AS ibpb,
	row_number() OVER (ORDER BY ibpb DESC, y.name, x.name) AS place
FROM one CROSS JOIN names AS y CROSS JOIN names AS x
LEFT JOIN folded AS f ON f.previous = y.name AND f.name = x.name
ORDER BY y.total DESC, y.name, x.total DESC, x.name;

SELECT * FROM anchor;
