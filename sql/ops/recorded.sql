-- The condition that e says itself where it went. Otherwise the routes tell, in store/operator/deliveries.c.
({status} + 0 <> 0 AND e.published_topic IS NOT NULL OR e.outbox_deliveries IS NOT NULL)
