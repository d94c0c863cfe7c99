-- $3 partitions, $4 their watermarks.
WITH {include:pipeline/fence}
UPDATE {own:partitions} p SET watermark = ($4::bigint[])[array_position($3::bigint[], p.partition::bigint)]
WHERE p.partition = ANY ($3::bigint[]) AND p.partition = ANY (ARRAY(SELECT f.partition FROM fence f))
