-- The status of what a change is for: e, or one branch of it.
CASE WHEN :branch::text IS NULL THEN {status}::int
     ELSE (SELECT {include:deliveries/status} FROM (SELECT {include:branches/meant} AS branch OFFSET 0) w) END
