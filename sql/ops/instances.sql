-- The living instances, and the partitions of each.
SELECT i.name, i.version, i.workers, i.delivery, i.started_at, i.published, i.rate, i.rates::json, i.trouble,
       to_json(ARRAY(SELECT l.partition FROM {own:leases} l WHERE l.instance = i.id ORDER BY 1)) AS partitions
FROM {own:instances} i WHERE i.expires_at >= now() ORDER BY i.started_at, i.id
