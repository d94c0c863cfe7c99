-- Statements that fail while an instance runs, or an event from the number `first_number` on is unsent.
SELECT i.name INTO obstacle FROM {own:instances} i WHERE i.expires_at > now() AND NOT {is_forced};
IF FOUND THEN
    RAISE 'the instance "%" is running', obstacle
        USING HINT = 'stop every instance first, or give --force; one that was killed counts until its lease ends';
END IF;
SELECT format('%s pending and %s failed', count(*) FILTER (WHERE {status} = 0), count(*) FILTER (WHERE {status} = 2))
INTO obstacle FROM {events} e WHERE NOT {is_forced} AND e.outbox_seq >= first_number AND {status} + 0 IN (0, 2)
HAVING count(*) > 0;
IF FOUND THEN
    RAISE 'events are unsent: %', obstacle
        USING HINT = 'send them with `outbox run --drain` and `outbox retry`, give them up with `outbox cancel`, or give --force';
END IF;
