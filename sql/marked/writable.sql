-- The condition that e is unchanged, and that writing it need not wait. The application comes first, so a row that
-- someone else has locked is passed over. With :locks_first, the CTE "locked" has seen to that. Locking each row before
-- its write is dear, though, so otherwise only rows that nobody has ever locked are taken. Should one be locked at this
-- very moment, the statement gives up well before PostgreSQL would look for a deadlock.
{include:marked/unchanged}
AND CASE WHEN :locks_first::boolean THEN e.ctid IN (SELECT l.tid FROM locked l)
         ELSE e.xmax = '0' AND (SELECT set_config('lock_timeout', '100ms', true) IS NOT NULL) END
