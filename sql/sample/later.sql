-- The sample's rows, and those in which the time is clearly after the other time.
SELECT count(*), count(*) FILTER (WHERE {column} >= {other} + interval '1 second') FROM ({sample}) e
