-- What a publisher needs besides the rights on a marked table, as rows of a relation's name and privileges.
VALUES ({text:aside}, 'SELECT INSERT UPDATE DELETE'), ({text:receipts}, 'SELECT INSERT DELETE'),
       ({text:batches}, 'SELECT INSERT DELETE'), ({text:segment_seq}, 'SELECT UPDATE')
UNION ALL
SELECT unnest({segment_names}), 'SELECT TRUNCATE'
