-- The condition that e was neither sent nor set aside. Of our events, none above :noted was sent.
(e.outbox_seq > greatest(:noted::bigint, (SELECT (r.bucket + 1) << {BUCKET_BITS} FROM {own:receipts} r WHERE r.is_aside
                                         ORDER BY r.bucket DESC LIMIT 1))
 OR (SELECT true FROM {include:append_only/naming} LIMIT 1) IS NULL)
