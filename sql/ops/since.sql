-- Since when w waits, as pg/result.c writes a time.
to_char(w.since, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
