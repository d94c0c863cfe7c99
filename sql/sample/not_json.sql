-- The sample's rows, and those in which the column holds something that begins like no JSON object or array.
SELECT count(*), count(*) FILTER (WHERE {column}::text !~ '^[[:space:]]*([[{]|null|$)') FROM ({sample}) e
