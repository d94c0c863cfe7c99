-- What the application wrote for the one id in :ids, with the first :max_bytes of its payload in base64.
SELECT c.topic, c.key, left(c.headers, :max_bytes::int) AS headers, c.is_json, c.created_us, octet_length(c.value) AS size,
       encode(substr(c.value, 1, :max_bytes), 'base64') AS value
FROM (SELECT {topic}::text AS topic, {key} AS key, {headers}::text AS headers,
             {payload_is_json} AND {payload_bytes} IS NULL AS is_json,
             (extract(epoch FROM {created_at}::timestamptz) * 1000000)::bigint AS created_us,
             coalesce({payload_bytes}, convert_to({payload}::text, 'UTF8')) AS value
      FROM {events} e WHERE {id} = ANY (:ids) OFFSET 0) c
