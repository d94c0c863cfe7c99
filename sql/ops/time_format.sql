-- For to_char: a time as pg/result.c writes it.
'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'
