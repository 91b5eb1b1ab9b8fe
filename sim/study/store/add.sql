-- Fills a run's tables from its JSON, so that both say the same of what is unknown.
INSERT INTO results
SELECT :run, p.key,
	iif(p.value ->> 'boot' IS NULL, p.value ->> 'name',
		substr(p.value ->> 'name', 1, instr((p.value ->> 'name') || ' [', ' [') - 1)),
	coalesce(p.value ->> 'boot', ''), coalesce(c.value ->> 'profile', ''), p.value ->> 'accuracy',
	p.value ->> '$.ibpb.total', p.value ->> '$.ibpb.switch', p.value ->> '$.ibpb.prctl',
	p.value ->> '$.ibpb.bpf', p.value ->> '$.ibpb.vcpu', p.value ->> '$.ibpb.user_return',
	p.value ->> '$.ibpb.entry', p.value ->> 'spec_ctrl_writes',
	coalesce(p.value ->> '$.exposure.accuracy',
		iif(p.value ->> '$.exposure.entries' IS NULL, 'undefined', 'exact')),
	p.value ->> '$.exposure.entries', p.value ->> '$.exposure.time_ns',
	coalesce(p.value ->> 'switches', :json ->> '$.trace.switches'),
	coalesce(p.value ->> 'busy_ns', :json ->> '$.trace.busy_ns'),
	c.value ->> '$.time_ns.low', c.value ->> '$.time_ns.high',
	c.value ->> '$.share.low', c.value ->> '$.share.high', c.value ->> 'unpriced',
	EXISTS (SELECT 1 FROM json_each(:json, '$.profiles')
		WHERE value ->> 'profile' = c.value ->> 'profile' AND value -> 'ibpb' IS NOT NULL),
	NULL, NULL, c.value ->> 'at_least',
	iif(c.value IS NULL, NULL,
		(SELECT coalesce(group_concat(value, ' '), '') FROM json_each(c.value, '$.left_out'))),
	p.value ->> '$.ibpb_bounds.low', p.value ->> '$.ibpb_bounds.high'
FROM json_each(:json, '$.policies') AS p
LEFT JOIN json_each(CASE
	-- A scenario's line has one CPU, and one figure for a replay's range.
	WHEN p.value ->> 'cpu' IS NOT NULL THEN json_array(json_object(
		'profile', p.value ->> 'cpu', 'unpriced', p.value ->> '$.unpriced.actions',
		'at_least', p.value -> 'at_least', 'left_out', p.value -> 'left_out',
		'time_ns', json_object('low', p.value -> '$.lost_ns.total', 'high', p.value -> '$.lost_ns.total'),
		'share', json_object('low', p.value -> 'lost_share', 'high', p.value -> 'lost_share')))
	ELSE p.value -> 'costs' END) AS c;

UPDATE results SET
	profile_sha256 = (SELECT sha256 FROM inputs WHERE run = :run AND role = 'profile' AND name = profile),
	plugin_sha256 = (SELECT sha256 FROM inputs WHERE run = :run AND inputs.policy = results.policy)
WHERE run = :run;

INSERT INTO tasks
SELECT :run, p.key, t.value ->> 'name', t.value ->> 'operations_per_s', t.value ->> 'ibpb',
	t.value ->> 'lost_ns', t.value ->> '$.latency_ns.p50', t.value ->> '$.latency_ns.p99',
	t.value ->> 'deadlines', t.value ->> 'missed_deadlines'
FROM json_each(:json, '$.policies') AS p, json_each(p.value, '$.tasks') AS t;

INSERT INTO series
SELECT :run, line, b.value ->> 1, b.value ->> 2, iif(ibpb IS NULL, NULL, b.value ->> 3),
	iif(exposed_entries IS NULL, NULL, b.value ->> 4)
FROM json_each(:series) AS b
CROSS JOIN (SELECT DISTINCT line, ibpb, exposed_entries FROM results WHERE run = :run) ON line = b.value ->> 0;

INSERT INTO notes SELECT :run, value FROM json_each(:json, '$.notes');

INSERT INTO notes
SELECT :run, 'The times are an emulator''s, so no cost is given as a share of them.'
WHERE :json ->> '$.trace.emulated';

INSERT INTO notes
SELECT :run, (p.value ->> 'profile') || ', ' || c.key || ': ' || (c.value ->> 'source')
FROM json_each(:json, '$.profiles') AS p, json_each(p.value) AS c WHERE c.type = 'object';
