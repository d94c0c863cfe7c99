-- The condition that a trigger has asked for the lanes of the partition p to be rebuilt.
(SELECT true FROM {own:lanes} n WHERE n.partition = p.partition AND n.id < {NOTICES} ORDER BY n.id LIMIT 1) IS TRUE
