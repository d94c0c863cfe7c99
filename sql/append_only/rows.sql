-- Every stored row. One that was set aside is there twice, until its segment is freed. A row of a segment has the ctid
-- (0,0), which no row can have.
(SELECT {include:append_only/columns}, {include:append_only/receipt_columns}, ctid, xmin FROM {table}
 UNION ALL
 SELECT {include:append_only/columns}, {include:append_only/receipt_columns}, '(0,0)'::tid, xmin FROM {named_table})
