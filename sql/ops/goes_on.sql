-- The condition that e has failed for some destinations, and is still pending for others.
({status} + 0 = 2 AND {include:deliveries/has_failed} AND e.outbox_deliveries @? '$.* ? (!exists(@.status) || @.status == 0)')
