-- The condition that e was neither sent nor set aside. Of our events, none above :noted was sent.
(e.outbox_seq > (SELECT greatest(:noted::bigint, (max(r.bucket) + 1) << {BUCKET_BITS}) FROM {own:receipts} r WHERE r.is_aside)
 OR (SELECT true FROM {include:append_only/naming} LIMIT 1) IS NULL)
