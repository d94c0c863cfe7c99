-- The sample's rows, and those in which the time is yet to come. One without a zone may be local, up to 14 hours ahead.
SELECT count(*), count(*) FILTER (WHERE {column} > now() + CASE pg_typeof({column}) WHEN 'timestamptz'::regtype
                                                           THEN interval '5 minutes' ELSE interval '15 hours' END)
FROM ({sample}) e
