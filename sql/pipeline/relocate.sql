-- Where rows are now that someone else has updated: for each, its ordinal (4 bytes) and its ctid (6).
WITH {include:pipeline/located}
SELECT string_agg(int4send(x.n) || tidsend(x.tid), '') FROM located x
