-- The last day, for the page's charts. It is a ring: a minute overwrites the one of the day before, so the table has at
-- most 1,440 rows. A minute in which nothing was published and nothing waited mostly has none.

DO $outbox$
DECLARE
    given record;
BEGIN
    IF to_regclass(format('%I.%I', {schema_text}, {text:history})) IS NOT NULL THEN
        IF NOT EXISTS (SELECT FROM pg_attribute a WHERE a.attname = 'watched_since'
                       AND a.attrelid = to_regclass(format('%I.%I', {schema_text}, {text:history}))) THEN
            RAISE 'the publisher needs the name "%", which is taken', {text:history} USING HINT = 'rename what has it';
        END IF;
        RETURN;
    END IF;
    CREATE TABLE {own:history} (
        slot integer PRIMARY KEY,             -- the minute of the day
        minute timestamptz NOT NULL,
        watched_since timestamptz NOT NULL,   -- minutes from then on that have no row were quiet
        watched_until timestamptz NOT NULL,
        figures jsonb NOT NULL                -- by destination, and "" for all: [published, backlog, failed, age in s]
    ) WITH (fillfactor = 80);

    -- So that an upgrade needs no new grant.
    FOR given IN SELECT g.* FROM pg_class c, aclexplode(c.relacl) g
                 WHERE c.oid = {regclass:alarms} AND g.grantee <> 0 AND g.privilege_type IN ('SELECT', 'INSERT', 'UPDATE')
    LOOP
        EXECUTE format('GRANT %s ON %I.%I TO %s', given.privilege_type, {schema_text}, {text:history}, given.grantee::regrole);
    END LOOP;
END
$outbox$;

UPDATE {own:schema} SET compatible = greatest(compatible, 8);
