-- The events with :ids, in that order. Those that may be copied come with their content, if it is wanted and not too large.
WITH found AS MATERIALIZED (
    SELECT e.id, e.seq, e.status, e.obstacle, e.event_type, e.topic, e.created_us, e.is_json, e.size > :max_event_bytes::bigint AS is_large,
           CASE WHEN e.size <= :max_event_bytes THEN e.key END AS key,
           CASE WHEN e.size <= :max_event_bytes THEN e.headers END AS headers,
           CASE WHEN e.size <= :max_event_bytes THEN e.payload::text END AS payload,
           CASE WHEN e.size <= :max_event_bytes THEN e.payload_bytes END AS payload_bytes
    FROM (SELECT {id} AS id, e.outbox_seq AS seq, {include:branches/status} AS status, {include:ops/obstacle} AS obstacle,
                 coalesce({event_type}::text, '') AS event_type, nullif({topic}::text, '') AS topic, {key} AS key,
                 nullif({headers}::text, '{}') AS headers, {payload} AS payload, {payload_bytes} AS payload_bytes,
                 {payload_is_json} AND {payload_bytes} IS NULL AS is_json,
                 (extract(epoch FROM least(greatest({created_at}::timestamptz, '0001-01-01'), '9999-12-31 23:59:59.999999'))
                  * 1000000)::bigint AS created_us,
                 CASE WHEN :has_content::boolean AND {include:ops/may_change} THEN {include:copies/size} END AS size
          FROM {events} e WHERE {id} = ANY (:ids) OFFSET 0) e
)
SELECT g.id::text, CASE WHEN f.id IS NULL THEN 'not_found' ELSE f.obstacle END, {include:ops/status_name}[f.status + 1],
       f.event_type, f.topic, f.key, f.headers, coalesce(f.payload_bytes, convert_to(f.payload, 'UTF8')), f.is_json,
       f.created_us, f.is_large
FROM (SELECT g.id, min(g.n) AS n FROM unnest(:ids) WITH ORDINALITY AS g (id, n) GROUP BY 1) g
LEFT JOIN found f ON f.id = g.id ORDER BY g.n, f.seq
