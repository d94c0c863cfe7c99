-- When the lane l began, as pg/result.c writes a time.
to_char(l.since, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
