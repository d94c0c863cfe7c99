-- In a trigger, the condition that NEW.outbox_deliveries is nothing that a relay could have written.
(jsonb_typeof(NEW.outbox_deliveries) <> 'object' OR NEW.outbox_deliveries @? 'strict $.* ? (@.type() != "object")')
