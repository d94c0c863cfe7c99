-- The condition that every lease of the fence holds.
(cardinality(ARRAY(SELECT f.partition FROM fence f)) = cardinality(:tokens::bigint[]))
