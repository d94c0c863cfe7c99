-- The leases w of e, or of its branches, that are still to be sent: with `branch`, which is empty for all of e, who has it
-- and until when, and the transaction that it was last stored with. Leases of branches void one of all of e.
(SELECT w.* FROM (
     SELECT DISTINCT ON (b.branch) coalesce(b.branch, '') AS branch, count(b.branch) OVER () AS of_branches, b.transaction,
            first_value(b.locked_by) OVER newest AS locked_by, first_value(b.locked_until) OVER newest AS locked_until
     FROM {include:batches/naming} AND {include:deliveries/is_open}
     WINDOW newest AS (PARTITION BY b.branch ORDER BY b.id DESC)
     ORDER BY b.branch, {include:batches/last_first}
 ) w WHERE (w.branch <> '' OR w.of_branches = 0) AND {include:deliveries/status} = 0) w
