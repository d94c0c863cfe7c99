-- Who is connected to what, and whether the server keeps what it acknowledges.
SELECT current_user, current_database(), split_part(current_setting('server_version'), ' ', 1),
       current_setting('fsync')::boolean
