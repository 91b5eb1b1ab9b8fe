-- Takes the plans of the database `other`, where they are the later ones.
CREATE TEMP TABLE rivals AS
SELECT ours.name AS our_name, theirs.name AS their_name, theirs.planned_at > ours.planned_at AS is_later
FROM (SELECT DISTINCT name, study, planned_at FROM main.plans) AS ours
JOIN (SELECT DISTINCT name, study, planned_at FROM other.plans) AS theirs
	ON ours.name = theirs.name OR ours.study = theirs.study;
DELETE FROM main.plans WHERE name IN (SELECT our_name FROM rivals WHERE is_later);
INSERT INTO main.plans SELECT * FROM other.plans
WHERE name NOT IN (SELECT their_name FROM rivals WHERE NOT is_later);
DROP TABLE rivals;
