-- Version 2 of the results database. docs/studies.md describes it. NULL is unknown or undefined.

CREATE TABLE runs (
	run INTEGER PRIMARY KEY,
	kind TEXT NOT NULL,        -- replay or run
	workload TEXT NOT NULL,    -- the trace or scenario
	options TEXT NOT NULL,     -- labels and threat model, where they are not the default
	settings TEXT NOT NULL,    -- its parameters, in a line
	seed INTEGER,
	kernel TEXT NOT NULL,
	command TEXT NOT NULL,     -- that gives this result again
	version TEXT NOT NULL,     -- of ibpbsim
	stored_at TEXT NOT NULL,   -- UTC
	experiment TEXT NOT NULL,  -- equal for runs that differ only in policy, boot, profile or seed
	fingerprint TEXT NOT NULL  -- equal for runs of one command and version on the same inputs
);
CREATE INDEX runs_by_command ON runs (command);
CREATE INDEX runs_by_experiment ON runs (experiment);

CREATE TABLE inputs (
	run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
	role TEXT NOT NULL,        -- trace, machine, scenario, profile or plug-in
	name TEXT NOT NULL,
	sha256 TEXT,
	policy TEXT                -- that a plug-in defines
);
CREATE INDEX inputs_by_run ON inputs (run);

CREATE TABLE parameters (
	run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
	name TEXT NOT NULL,        -- a key of --set, or ibpb-cost
	value TEXT NOT NULL,
	number REAL,
	unit TEXT                  -- of the number: ns, cycles, GHz or none
);
CREATE INDEX parameters_by_run ON parameters (run);

CREATE TABLE results (
	run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
	line INTEGER NOT NULL,     -- the index in the JSON's policies[]
	policy TEXT NOT NULL,
	boot TEXT NOT NULL,
	profile TEXT NOT NULL,     -- empty if there is none
	accuracy TEXT NOT NULL,
	ibpb INTEGER,
	ibpb_switch INTEGER,
	ibpb_prctl INTEGER,
	ibpb_bpf INTEGER,
	ibpb_vcpu INTEGER,
	ibpb_user_return INTEGER,
	ibpb_entry INTEGER,
	spec_ctrl_writes INTEGER,
	exposure_accuracy TEXT NOT NULL,
	exposed_entries INTEGER,
	exposed_ns INTEGER,
	switches INTEGER NOT NULL,
	busy_ns INTEGER,
	cost_ns REAL,              -- of the priced actions; in a replay, the low end of the range
	cost_high_ns REAL,
	share REAL,                -- the cost as a fraction of busy_ns
	share_high REAL,
	unpriced INTEGER,          -- actions that the cost leaves out
	prices_ibpb INTEGER NOT NULL, -- the profile has a figure for an IBPB
	profile_sha256 TEXT,
	plugin_sha256 TEXT,
	at_least INTEGER,          -- the barrier was timed in a loop, so a real program pays more
	left_out TEXT,             -- the costs that arise without a figure, with spaces between
	ibpb_low INTEGER,          -- the bounds of a replay's count
	ibpb_high INTEGER
);
CREATE INDEX results_by_run ON results (run);

CREATE TABLE breakdowns (          -- of a replay
	run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
	line INTEGER NOT NULL,
	split TEXT NOT NULL,       -- cpu, process, pair, or labelled pair: with each one's role or domain
	number INTEGER,            -- the CPU, or the pid of a process that outlives the trace
	previous TEXT,             -- of a pair
	name TEXT,
	switches INTEGER NOT NULL,
	ibpb INTEGER,
	spec_ctrl_writes INTEGER,
	exposed_entries INTEGER
);
CREATE INDEX breakdowns_by_run ON breakdowns (run, line);

CREATE TABLE tasks (               -- of a scenario
	run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
	line INTEGER NOT NULL,
	name TEXT NOT NULL,
	operations_per_s REAL,
	ibpb INTEGER NOT NULL,
	lost_ns REAL,
	latency_p50_ns REAL,
	latency_p99_ns REAL,
	deadlines INTEGER,
	missed_deadlines INTEGER
);
CREATE INDEX tasks_by_run ON tasks (run, line);

CREATE TABLE series (              -- at most 128 bins for each line
	run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
	line INTEGER NOT NULL,
	start_ns INTEGER NOT NULL, -- from the start of the workload
	width_ns INTEGER NOT NULL,
	ibpb INTEGER,
	exposed_entries INTEGER
);
CREATE INDEX series_by_run ON series (run, line);

CREATE TABLE notes (               -- assumptions, and the sources of costs
	run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
	text TEXT NOT NULL
);
CREATE INDEX notes_by_run ON notes (run);

CREATE TABLE plans (               -- the commands of each workload of a study, stored or not
	name TEXT NOT NULL,        -- of the workload
	place INTEGER NOT NULL,    -- of the workload in its study
	command TEXT NOT NULL,
	baseline TEXT,             -- the policy that the study compares the others with
	study TEXT NOT NULL,
	planned_at TEXT NOT NULL   -- UTC
);

-- Every result, with its run.
CREATE VIEW totals AS SELECT * FROM runs JOIN results USING (run);

-- The same, less those that were stored again later, or whose profile or plug-in has since been
-- used with another content.
CREATE VIEW latest AS
SELECT * FROM (
	SELECT *,
		row_number() OVER (PARTITION BY experiment, seed, policy, boot, profile, profile_sha256,
			plugin_sha256 ORDER BY stored_at DESC, run DESC) = 1
		AND profile_sha256 IS first_value(profile_sha256) OVER (
			PARTITION BY experiment, profile ORDER BY stored_at DESC, run DESC)
		AND plugin_sha256 IS first_value(plugin_sha256) OVER (
			PARTITION BY experiment, policy ORDER BY stored_at DESC, run DESC) AS is_latest
	FROM totals
) WHERE is_latest;

-- Each of those beside prctl and the floor, where the experiment has them.
CREATE VIEW comparison AS
SELECT *,
	1.0 * ibpb / max(iif(policy = 'prctl', ibpb, NULL)) OVER same_boot AS ibpb_to_prctl,
	-- At each end of the cost's range.
	max(iif(policy = 'prctl' AND prices_ibpb, cost_ns, NULL)) OVER same_boot - cost_ns AS saved_ns,
	max(iif(policy = 'prctl' AND prices_ibpb, cost_high_ns, NULL)) OVER same_boot - cost_high_ns
		AS saved_high_ns,
	1.0 * ibpb / coalesce(max(iif(policy = 'floor', ibpb, NULL)) OVER same_boot,
		max(iif(policy = 'floor' AND kind = 'replay', ibpb, NULL)) OVER any_boot) AS ibpb_to_floor
FROM latest
WINDOW same_boot AS (PARTITION BY experiment, seed, profile, boot),
	any_boot AS (PARTITION BY experiment, seed, profile);
