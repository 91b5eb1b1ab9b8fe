-- Fills a run's tables from its JSON, so that both say the same of what is unknown.
INSERT INTO results
SELECT :run, p.key,
	iif(json_extract(p.value, '$.boot') IS NULL, json_extract(p.value, '$.name'),
		substr(json_extract(p.value, '$.name'), 1, instr((json_extract(p.value, '$.name')) || ' [', ' [') - 1)),
	coalesce(json_extract(p.value, '$.boot'), ''), coalesce(json_extract(c.value, '$.profile'), ''),
	json_extract(p.value, '$.accuracy'),
	json_extract(p.value, '$.ibpb.total'), json_extract(p.value, '$.ibpb.switch'),
	json_extract(p.value, '$.ibpb.prctl'),
	json_extract(p.value, '$.ibpb.bpf'), json_extract(p.value, '$.ibpb.vcpu'),
	json_extract(p.value, '$.ibpb.user_return'),
	json_extract(p.value, '$.ibpb.entry'), json_extract(p.value, '$.spec_ctrl_writes'),
	coalesce(json_extract(p.value, '$.exposure.accuracy'),
		iif(json_extract(p.value, '$.exposure.entries') IS NULL, 'undefined', 'exact')),
	json_extract(p.value, '$.exposure.entries'), json_extract(p.value, '$.exposure.time_ns'),
	coalesce(json_extract(p.value, '$.switches'), json_extract(:json, '$.trace.switches')),
	coalesce(json_extract(p.value, '$.busy_ns'), json_extract(:json, '$.trace.busy_ns')),
	json_extract(c.value, '$.time_ns.low'), json_extract(c.value, '$.time_ns.high'),
	json_extract(c.value, '$.share.low'), json_extract(c.value, '$.share.high'),
	json_extract(c.value, '$.unpriced'),
	EXISTS (SELECT 1 FROM json_each(:json, '$.profiles')
		WHERE json_extract(value, '$.profile') = json_extract(c.value, '$.profile')
		AND json_type(value, '$.ibpb') IS NOT NULL),
	NULL, NULL, json_extract(c.value, '$.at_least'),
	iif(c.value IS NULL, NULL,
		(SELECT coalesce(group_concat(value, ' '), '') FROM json_each(c.value, '$.left_out'))),
	json_extract(p.value, '$.ibpb_bounds.low'), json_extract(p.value, '$.ibpb_bounds.high')
FROM json_each(:json, '$.policies') AS p
LEFT JOIN json_each(CASE
	-- A scenario's line has one CPU, and one figure for a replay's range.
	WHEN json_extract(p.value, '$.cpu') IS NOT NULL THEN json_array(json_object(
		'profile', json_extract(p.value, '$.cpu'), 'unpriced', json_extract(p.value, '$.unpriced.actions'),
		'at_least', json_extract(p.value, '$.at_least'), 'left_out', json_extract(p.value, '$.left_out'),
		'time_ns', json_object('low', json_extract(p.value, '$.lost_ns.total'),
		'high', json_extract(p.value, '$.lost_ns.total')),
		'share', json_object('low', json_extract(p.value, '$.lost_share'),
		'high', json_extract(p.value, '$.lost_share'))))
	ELSE json_extract(p.value, '$.costs') END) AS c;

UPDATE results SET
	profile_sha256 = (SELECT sha256 FROM inputs WHERE run = :run AND role = 'profile' AND name = profile),
	plugin_sha256 = (SELECT sha256 FROM inputs WHERE run = :run AND inputs.policy = results.policy)
WHERE run = :run;

INSERT INTO tasks
SELECT :run, p.key, json_extract(t.value, '$.name'), json_extract(t.value, '$.operations_per_s'),
	json_extract(t.value, '$.ibpb'),
	json_extract(t.value, '$.lost_ns'), json_extract(t.value, '$.latency_ns.p50'),
	json_extract(t.value, '$.latency_ns.p99'),
	json_extract(t.value, '$.deadlines'), json_extract(t.value, '$.missed_deadlines')
FROM json_each(:json, '$.policies') AS p, json_each(p.value, '$.tasks') AS t;

INSERT INTO series
SELECT :run, line, json_extract(b.value, '$[1]'), json_extract(b.value, '$[2]'),
	iif(ibpb IS NULL, NULL, json_extract(b.value, '$[3]')),
	iif(exposed_entries IS NULL, NULL, json_extract(b.value, '$[4]'))
FROM json_each(:series) AS b
CROSS JOIN (SELECT DISTINCT line, ibpb, exposed_entries FROM results WHERE run = :run)
	ON line = json_extract(b.value, '$[0]');

INSERT INTO notes SELECT :run, value FROM json_each(:json, '$.notes');

INSERT INTO notes
SELECT :run, 'The times are an emulator''s, so no cost is given as a share of them.'
WHERE json_extract(:json, '$.trace.emulated');

INSERT INTO notes
SELECT :run, (json_extract(p.value, '$.profile')) || ', ' || c.key || ': ' || (json_extract(c.value, '$.source'))
FROM json_each(:json, '$.profiles') AS p, json_each(p.value) AS c WHERE c.type = 'object';
