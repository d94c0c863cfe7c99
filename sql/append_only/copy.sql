-- The CTEs that set aside the events of the CTE `chosen`: each is copied, with its state, and gets a receipt that hides
-- the original. Nothing is lost or doubled, as long as no mark of these events runs meanwhile.
noted AS (
    INSERT INTO {own:receipts} (bucket, is_aside, events)
    SELECT {bucket}, true, array_agg({event_hash}) FROM chosen e GROUP BY 1
),
noticed AS (
    INSERT INTO {waiting} (partition, seq, identity)
    SELECT {partition}, e.outbox_seq, {identity} FROM chosen e WHERE e.status >= 2 ON CONFLICT DO NOTHING
),
copied AS (
    INSERT INTO {table} AS e ({include:append_only/columns}, {include:append_only/receipt_columns})
    SELECT {include:append_only/columns}, {include:append_only/receipt_columns} FROM chosen
    ON CONFLICT DO NOTHING
    RETURNING {include:marked/reference} AS reference
)
