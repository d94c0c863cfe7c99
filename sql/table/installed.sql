-- What migrate has recorded; no row until it has finished once.
SELECT m.version, m.partitions, m.mapping FROM {own:schema} m
