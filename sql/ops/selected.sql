-- CTEs that end in `selected`: rows that match, among them the first :limit after the cursor. Only the branches of the
-- :access_path run, so one plan serves every search. Each branch must read in the order that sql/ops/list.sql states.
{include:ops/select_processed},
{include:ops/select_queued},
selected AS MATERIALIZED (
    SELECT {include:ops/found} FROM {events} e
    WHERE {id} = ANY (:ids) AND :access_path::text = 'ids' AND {include:ops/matches}
      AND (:only IS DISTINCT FROM 'held' OR {include:ops/holder} IS NOT NULL) AND {include:ops/is_older}
    UNION ALL (
        -- It also finds the rows that were processed before `migrate`, which have no number.
        SELECT {include:ops/found} FROM {events} e
        WHERE (:access_path = 'time' OR :access_path = 'processed' AND (SELECT count(*) FROM processed) < :limit
                                        AND (SELECT min(e.outbox_seq) FROM {table} e) <= 0)
          AND (:access_path = 'time' OR e.outbox_seq + 0 <= 0) AND {include:ops/matches} AND {include:ops/is_older}
          AND {created_at} >= coalesce(:since, '-infinity') AND ({created_at}, e.outbox_seq) <= (:below_at, :below_seq)
        ORDER BY {created_at} DESC, e.outbox_seq DESC FETCH FIRST (:limit) ROWS WITH TIES)
    UNION ALL SELECT * FROM processed
    UNION ALL SELECT * FROM queued
)
