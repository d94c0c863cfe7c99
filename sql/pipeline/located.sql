-- The fence, and a CTE that finds the fenced rows. Joining on ctid leaves the planner no bad plan to choose.
-- $3 partitions, $4 lanes, $5 seqs, $6 the ctids where they are known, else $7 the ids.
{include:pipeline/fence},
located AS MATERIALIZED (
    SELECT x.n::int, x.lane, x.seq,
           coalesce(x.tid, (SELECT e.ctid FROM {table} e
                            WHERE e.outbox_lane = x.lane AND {partition} = x.partition AND e.outbox_seq = x.seq
                              AND {id}::text || '' = x.id
                            LIMIT 1)) AS tid
    FROM ROWS FROM (unnest($3::bigint[]), unnest($4::bigint[]), unnest($5::bigint[]), unnest($6::tid[]),
                    unnest($7::text[])) WITH ORDINALITY AS x (partition, lane, seq, tid, id, n)
    WHERE x.partition = ANY (ARRAY(SELECT f.partition FROM fence f))
)
