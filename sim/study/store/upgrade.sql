-- Takes a database from version 1 to what schema.sql describes.

ALTER TABLE results ADD COLUMN at_least INTEGER;
ALTER TABLE results ADD COLUMN left_out TEXT;
ALTER TABLE results ADD COLUMN ibpb_low INTEGER;
ALTER TABLE results ADD COLUMN ibpb_high INTEGER;
CREATE TABLE plans (name TEXT NOT NULL, place INTEGER NOT NULL, command TEXT NOT NULL, baseline TEXT,
	study TEXT NOT NULL, planned_at TEXT NOT NULL);

-- Every profile of that time had its barrier timed in a loop. What a cost left out was not kept.
UPDATE results SET at_least = prices_ibpb AND ibpb > 0
	AND run NOT IN (SELECT run FROM parameters WHERE name = 'ibpb-cost')
WHERE cost_ns IS NOT NULL;
