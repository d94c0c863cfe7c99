-- The condition that e may still have to be sent somewhere: it is pending, or only some of its branches have failed.
({is_pending} OR ({status} + 0 = 2 AND {include:deliveries/has_failed}))
