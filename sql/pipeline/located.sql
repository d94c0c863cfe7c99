-- The fence, and a CTE that finds the fenced rows by the index. $3 partitions, $4 lanes, $5 seqs, $6 ids.
{include:pipeline/fence},
located AS MATERIALIZED (
    SELECT x.n::int, x.lane, x.seq,
           (SELECT e.ctid FROM {table} e
            WHERE e.outbox_lane = x.lane AND {partition} = x.partition AND e.outbox_seq = x.seq
              AND {id}::text || '' = x.id
            LIMIT 1) AS tid
    FROM unnest($3::bigint[], $4::bigint[], $5::bigint[], $6::text[]) WITH ORDINALITY AS x (partition, lane, seq, id, n)
    WHERE x.partition = ANY (ARRAY(SELECT f.partition FROM fence f))
)
