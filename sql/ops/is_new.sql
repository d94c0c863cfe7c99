-- The condition that e is pending and has no entry.
{is_pending} AND (e.outbox_seq > (SELECT coalesce(max(w.seq), -{MAX_SEQ}) FROM {waiting} w)
                  OR NOT {include:waiting/has_entry})
