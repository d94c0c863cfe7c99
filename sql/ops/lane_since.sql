-- When the lane l began, as store/rows.c writes a time.
to_char(l.since, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
