-- The condition that e is the located row x. Adding 0 keeps a column's indexes out of the plan.
e.ctid = x.tid AND e.outbox_seq + 0 = x.seq AND e.outbox_lane + 0 = x.lane
