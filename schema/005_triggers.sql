-- The waiting table, and the triggers that keep every pending row where a relay finds it, whatever is done to the
-- table. Every statement may be run again.
--
-- The triggers run inside the application's statements, so none may fail because a table or a column was renamed.
-- They give way instead, and the publisher's conditions report the damage. They only add notices to the waiting table,
-- and change nothing in it, so they never wait for a relay or for each other.

{install_segments}

-- First, so that the lock which waits for the application is not taken while another holds up the instances.
LOCK TABLE {named_table}, {table} IN SHARE ROW EXCLUSIVE MODE;

-- The waiting table has the name of the lanes of schema version 3, so that the grants on those cover it. Instances of
-- that version stop here, and the next migration carries their lanes over.
DO $outbox$
BEGIN
    IF EXISTS (SELECT FROM pg_attribute a WHERE a.attname = 'is_stream'
               AND a.attrelid = to_regclass(format('%I.%I', {schema_text}, {text:lanes}))) THEN
        ALTER TABLE {waiting} RENAME TO {name:old_lanes};
        DELETE FROM {own:leases};
        DELETE FROM {own:instances};
    END IF;
END
$outbox$;

-- An entry, whose xid is 0, is an event that cannot go now. Only its partition's owner writes it. Its state is:
--   waiting     in its stream, at its place. The stream's first entry has a due_at: -infinity, or the time of a retry
--   holding     in its stream, which stops there until an operator retries or cancels it
--   delayed     until due_at
--   failed, cancelled, dead-lettered
-- An event with several destinations has an entry for each `branch` that cannot go, and else one whose branch is empty.
-- A branch that has failed or was cancelled keeps its stream in `left_stream`, to return there if it is retried.
-- A notice says that the transaction `xid` has changed a row, so that its entry may no longer fit. The columns' defaults
-- make one. Its state is changed, or rerouted if the row's type or topic is another, or edited while its statement runs.
CREATE TABLE IF NOT EXISTS {waiting} (
    seq bigint NOT NULL,
    identity bigint NOT NULL,
    xid bigint NOT NULL DEFAULT txid_current(),
    stream bigint,
    place bigint,
    due_at timestamptz DEFAULT '-infinity',
    since timestamptz NOT NULL DEFAULT now(),
    partition integer NOT NULL,
    state text COLLATE "C" NOT NULL DEFAULT 'changed',
    destination text COLLATE "C",
    cause text,
    branch text COLLATE "C" NOT NULL DEFAULT '',
    left_stream bigint,
    is_dead_letter boolean NOT NULL DEFAULT false, -- its attempts are used up, so `destination` is a dead-letter topic
    CONSTRAINT {name:waiting_event} PRIMARY KEY (seq, identity, xid, branch)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000, vacuum_truncate = false);

-- Each is partial, so that no plan takes it for a statement that it is not meant for, whatever the statistics say.
CREATE INDEX IF NOT EXISTS {name:waiting_stream} ON {waiting} (partition, stream, place) WHERE stream IS NOT NULL;
CREATE INDEX IF NOT EXISTS {name:waiting_due} ON {waiting} (partition, destination, due_at, seq) WHERE due_at IS NOT NULL;
CREATE INDEX IF NOT EXISTS {name:waiting_state} ON {waiting} (state, seq) WHERE state > '';

-- It takes over the owner and the grants of the old lanes, and no others.
DO $outbox$
DECLARE
    old pg_class := (SELECT c FROM pg_class c WHERE c.oid = to_regclass(format('%I.%I', {schema_text}, {text:old_lanes})));
    statement text;
BEGIN
    IF old.oid IS NULL THEN
        RETURN;
    END IF;
    EXECUTE format('ALTER TABLE %s OWNER TO %s', {regclass:lanes}, old.relowner::regrole);
    FOR statement IN
        SELECT format(x.form, g.privilege_type, {regclass:lanes},
                      CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE g.grantee::regrole::text END)
        FROM (VALUES (1, 'REVOKE %s ON %s FROM %s', (SELECT c.relacl FROM pg_class c WHERE c.oid = {regclass:lanes})),
                     (2, 'GRANT %s ON %s TO %s', old.relacl)) AS x (step, form, acl), aclexplode(x.acl) g
        WHERE g.grantee <> old.relowner ORDER BY x.step
    LOOP
        EXECUTE statement;
    END LOOP;
    PERFORM set_config('outbox.existing', (current_setting('outbox.existing')::text[] || {regclass:lanes}::oid::text)::text,
                       false);
END
$outbox$;

-- The highest number that a row was given. It is a sequence, as writers must share it without waiting for each
-- other, and it does not belong to the table, so that TRUNCATE ... RESTART IDENTITY leaves it alone.
CREATE SEQUENCE IF NOT EXISTS {own:highest} MINVALUE 0;
DO $outbox$
BEGIN
    PERFORM setval({regclass:highest}, greatest(pg_sequence_last_value({regclass:highest}),
                                                pg_sequence_last_value({sequence}), 0));
END
$outbox$;

-- Order: a new number is above every number that a row was given, even if the sequence was set back.
CREATE OR REPLACE FUNCTION {own:draw}() RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $outbox$
DECLARE
    highest bigint := pg_sequence_last_value({regclass:highest});
    drawn bigint := nextval({sequence});
BEGIN
    WHILE drawn <= highest AND highest < {MAX_SEQ} LOOP
        -- One writer at a time sets it forward. The lock is given up at once, with its subtransaction. It leaps, as the
        -- slower of two writers may have noted its number last, and as others go on drawing meanwhile.
        BEGIN
            PERFORM pg_advisory_xact_lock(hashtext('outbox draw'), 0);
            PERFORM setval({sequence}, highest + 100000) WHERE pg_sequence_last_value({sequence}) <= highest;
            RAISE lock_not_available;
        EXCEPTION WHEN lock_not_available THEN
            drawn := nextval({sequence});
        END;
    END LOOP;
    RETURN setval({regclass:highest}, drawn);
END
$outbox$;

-- The same for a relay. It needs the owner's rights, and is reached through a trigger, so it is open to just the roles
-- that may write the publisher's tables.
CREATE OR REPLACE FUNCTION {own:drawing}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $outbox$
BEGIN
    PERFORM {own:draw}();
    RETURN NULL;
END
$outbox$;

CREATE OR REPLACE TRIGGER {name:drawing} BEFORE UPDATE OF partition ON {own:leases}
FOR EACH STATEMENT EXECUTE FUNCTION {own:drawing}();

CREATE OR REPLACE FUNCTION {own:next_number}() RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $outbox$
BEGIN
    UPDATE {own:leases} l SET partition = l.partition WHERE false;
    RETURN currval({sequence});
END
$outbox$;

-- A new row gets a number of its own, whatever its INSERT says of our columns. Only a role that may update the table
-- can bring a lease, or restore rows with numbers that are not in use.
CREATE OR REPLACE FUNCTION {own:number}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $outbox$
DECLARE
    trusted boolean;
BEGIN
    BEGIN
        IF NEW.outbox_seq = currval({sequence}) AND NEW.outbox_seq > pg_sequence_last_value({regclass:highest})
           AND NEW.outbox_transaction IS NULL AND NEW.outbox_deliveries IS NULL AND {new:locked_until} IS NULL
           AND {new:status} < 2 THEN
            NEW.outbox_seq := setval({regclass:highest}, NEW.outbox_seq);
            RETURN NEW;
        END IF;
    EXCEPTION WHEN object_not_in_prerequisite_state OR syntax_error_or_access_rule_violation
                   OR invalid_schema_name THEN
        NULL; -- The first of these: the session has drawn no number.
    END;

    BEGIN
        trusted := has_table_privilege(coalesce(nullif(current_setting('role'), 'none'), session_user),
                                       TG_RELID, 'UPDATE');
        IF trusted AND NEW.outbox_seq < {MAX_SEQ}
           AND NEW.outbox_seq NOT BETWEEN 0 AND coalesce(pg_sequence_last_value({sequence}), 0) THEN
            PERFORM setval({regclass:highest}, greatest(NEW.outbox_seq, pg_sequence_last_value({regclass:highest}), 0));
        ELSE
            NEW.outbox_seq := {own:draw}();
            NEW.outbox_transaction := NULL;
            NEW.outbox_deliveries := CASE WHEN {new:status} = 1 THEN NEW.outbox_deliveries END;
        END IF;
        IF {include:deliveries/is_junk} THEN
            NEW.outbox_deliveries := NULL;
        END IF;
        IF NOT trusted THEN
            {new:locked_until} := NULL;
            {new:locked_by} := NULL;
        END IF;
        IF {new:status} >= 2 AND {new:id} IS NOT NULL THEN
            INSERT INTO {waiting} (partition, seq, identity) VALUES ({new:partition}, NEW.outbox_seq, {new:identity})
            ON CONFLICT DO NOTHING;
        END IF;
    EXCEPTION WHEN syntax_error_or_access_rule_violation OR invalid_schema_name THEN
        NULL;
    END;
    RETURN NEW;
END
$outbox$;

CREATE OR REPLACE TRIGGER {name:number} BEFORE INSERT ON {named_table} FOR EACH ROW EXECUTE FUNCTION {own:number}();

-- For a row whose status or branches someone else has changed, by command or by hand. One that is pending again is a
-- new event, unless it holds its stream: then it keeps its place at the front. One whose branches have failed keeps its
-- number too, as its other branches may be waiting under that.
CREATE OR REPLACE FUNCTION {own:refile}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $outbox$
DECLARE
    entries jsonb;
    keeps_number boolean := false;
    is_new boolean;
    number bigint;
BEGIN
    IF TG_RELID IS DISTINCT FROM {table_oid} THEN
        RETURN NULL;
    END IF;
    IF {include:deliveries/is_junk} THEN -- Such as an ORM's JSON null.
        NEW.outbox_deliveries := CASE WHEN jsonb_typeof(OLD.outbox_deliveries) = 'object' THEN OLD.outbox_deliveries END;
        UPDATE {table} e SET outbox_deliveries = NEW.outbox_deliveries WHERE {id} = {new:id} AND e.outbox_seq + 0 = NEW.outbox_seq;
    END IF;
    -- By branch, whether the entry can bring it back to its stream.
    entries := (SELECT jsonb_object_agg(w.branch, w.state = 'holding' OR w.branch <> '' AND coalesce(w.stream, w.left_stream) IS NOT NULL)
                FROM {waiting} w
                WHERE (w.seq, w.identity, w.xid) = (OLD.outbox_seq, {old:identity}, 0));
    IF {old:status} = 2 AND {new:status} = 0 THEN
        keeps_number := coalesce(entries -> '' = 'true', (
            SELECT bool_and(coalesce(entries -> d.key = 'true', false)) FROM jsonb_each(OLD.outbox_deliveries) d
            WHERE d.value -> 'status' = '2'), false);
    END IF;
    is_new := CASE {new:status} WHEN 0 THEN NOT keeps_number WHEN 1 THEN false ELSE NEW.outbox_seq = 0 END;
    -- Its branches go again too, unless the change itself has said which.
    IF {old:status} <> 0 AND {new:status} = 0 AND OLD.outbox_deliveries = NEW.outbox_deliveries THEN
        UPDATE {table} e SET outbox_deliveries = (SELECT {include:deliveries/reset} FROM (SELECT {old:status}::int AS status) x)
        WHERE {id} = {new:id} AND e.outbox_seq + 0 = NEW.outbox_seq;
    END IF;
    IF {old:status} <> {new:status} AND ({old:status} <> 0 OR {new:status} <> 1) THEN
        WITH filed AS (
            UPDATE {table} e
            SET outbox_seq = CASE WHEN is_new THEN {own:draw}() ELSE e.outbox_seq END,
                outbox_transaction = NULL{tidy_status}
            WHERE {id} = {new:id} AND e.outbox_seq + 0 = NEW.outbox_seq RETURNING e.outbox_seq AS seq
        )
        SELECT max(f.seq) INTO number FROM filed f;
    END IF;
    INSERT INTO {waiting} (partition, seq, identity)
    SELECT {old:partition}, OLD.outbox_seq, {old:identity} WHERE entries IS NOT NULL
    UNION ALL
    SELECT {new:partition}, number, {new:identity} WHERE {new:status} >= 2 AND number IS NOT NULL
    ON CONFLICT DO NOTHING;
    RETURN NULL;
EXCEPTION WHEN undefined_table OR undefined_column THEN
    RETURN NULL;
END
$outbox$;

CREATE OR REPLACE TRIGGER {name:refile} AFTER UPDATE OF {status_columns}, outbox_deliveries ON {table} FOR EACH ROW
WHEN (current_setting('outbox.is_relay', true) IS DISTINCT FROM 'on'
      AND ({old:status} <> {new:status} OR OLD.outbox_deliveries IS DISTINCT FROM NEW.outbox_deliveries))
EXECUTE FUNCTION {own:refile}();

-- An unfinished row that is given another key, id or time becomes a new event: it is noted here, and numbered when the
-- statement ends, so that the rows of one UPDATE keep their order. One with another type or topic keeps its number.
CREATE OR REPLACE FUNCTION {own:reroute}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $outbox$
DECLARE
    change text;
BEGIN
    IF TG_RELID IS DISTINCT FROM {table_oid} THEN
        RETURN NULL;
    ELSIF TG_LEVEL = 'ROW' THEN
        change := CASE WHEN ({old:identity}, {old:key}, {old:deliver_at})
                            IS DISTINCT FROM ({new:identity}, {new:key}, {new:deliver_at}) THEN 'edited'
                       WHEN ({old:event_type}::text, {old:topic}::text)
                            IS DISTINCT FROM ({new:event_type}::text, {new:topic}::text) THEN 'rerouted' END;
        INSERT INTO {waiting} (partition, seq, identity, state)
        SELECT {old:partition}, OLD.outbox_seq, {old:identity}, change WHERE change IS NOT NULL AND OLD.outbox_seq <> 0
        ON CONFLICT (seq, identity, xid, branch) DO UPDATE SET state = excluded.state;
        RETURN NULL;
    END IF;
    IF NOT EXISTS (SELECT FROM {waiting} w WHERE w.state = 'edited') THEN
        RETURN NULL;
    END IF;
    WITH edited AS (
        UPDATE {waiting} w SET state = 'changed' WHERE w.state = 'edited' RETURNING w.seq
    ), numbered AS MATERIALIZED (
        SELECT o.tid, {own:draw}() AS seq FROM (
            SELECT e.ctid AS tid FROM {table} e WHERE e.outbox_seq = ANY (ARRAY(SELECT x.seq FROM edited x))
            ORDER BY e.outbox_seq) o
    ), renumbered AS (
        UPDATE {table} e SET outbox_seq = n.seq, outbox_transaction = NULL FROM numbered n WHERE e.ctid = n.tid
        RETURNING {partition} AS partition, e.outbox_seq AS seq, {identity} AS identity, {status} AS status
    )
    INSERT INTO {waiting} (partition, seq, identity) SELECT r.partition, r.seq, r.identity FROM renumbered r
    WHERE r.status >= 2;
    RETURN NULL;
EXCEPTION WHEN undefined_table OR undefined_column THEN
    RETURN NULL;
END
$outbox$;

CREATE OR REPLACE TRIGGER {name:reroute} AFTER UPDATE OF {routing_columns}, {bare:deliver_at} ON {table}
FOR EACH ROW WHEN ({new:status} <> 1) EXECUTE FUNCTION {own:reroute}();
CREATE OR REPLACE TRIGGER {name:renumber} AFTER UPDATE OF {routing_columns}, {bare:deliver_at} ON {table}
FOR EACH STATEMENT EXECUTE FUNCTION {own:reroute}();

-- No stream waits for a row that is gone.
CREATE OR REPLACE FUNCTION {own:deleted}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $outbox$
BEGIN
    IF TG_RELID IS DISTINCT FROM {table_oid} THEN
        RETURN NULL;
    ELSIF TG_OP = 'TRUNCATE' THEN
        INSERT INTO {waiting} (partition, seq, identity)
        SELECT w.partition, w.seq, w.identity FROM {waiting} w WHERE w.xid = 0 ON CONFLICT DO NOTHING;
    ELSE
        INSERT INTO {waiting} (partition, seq, identity)
        SELECT w.partition, w.seq, w.identity FROM {waiting} w
        WHERE (w.seq, w.identity, w.xid) = (OLD.outbox_seq, {old:identity}, 0) ON CONFLICT DO NOTHING;
    END IF;
    RETURN NULL;
EXCEPTION WHEN undefined_table OR undefined_column THEN
    RETURN NULL;
END
$outbox$;

CREATE OR REPLACE TRIGGER {name:deleted} AFTER DELETE ON {table} FOR EACH ROW
WHEN (({old:status} <> 1 OR OLD.outbox_deliveries @? '$.*.dead_letter_topic') AND current_setting('outbox.is_relay', true) IS DISTINCT FROM 'on')
EXECUTE FUNCTION {own:deleted}();
CREATE OR REPLACE TRIGGER {name:truncated} AFTER TRUNCATE ON {table}
FOR EACH STATEMENT EXECUTE FUNCTION {own:deleted}();

CREATE OR REPLACE FUNCTION {own:origin}() RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $outbox$
    SELECT {include:leases/origin}
$outbox$;

-- Sets the positions from the table alone: below the first pending row that has no entry, and below every number that
-- an open transaction may hold. The lock that settles those is given up at once, with its subtransaction.
CREATE OR REPLACE FUNCTION {own:rewind}() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '200ms' AS $outbox$
DECLARE
    settled bigint := 0;
BEGIN
    BEGIN
        LOCK TABLE {named_table}, {table} IN SHARE MODE;
        SELECT s.last_value - (NOT s.is_called)::int INTO settled FROM {own:seq} s;
        RAISE lock_not_available;
    EXCEPTION WHEN lock_not_available THEN
        NULL;
    END;
    settled := least(settled, (SELECT min(e.outbox_seq + 0) - 1 FROM {events} e
                               WHERE {include:deliveries/is_open} AND e.outbox_seq <> 0
                               AND NOT {include:waiting/has_whole_entry}));
    UPDATE {own:partitions} SET watermark = settled, gaps = '{}';
END
$outbox$;

-- Makes the positions true again after a copy, a restore or a sequence that went back. It holds up no INSERT, but
-- for the moment in which `rewind` asks for its lock.
CREATE OR REPLACE FUNCTION {own:restore}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $outbox$
DECLARE
    highest bigint;
    behind boolean;
    drawn_twice boolean;
BEGIN
    -- A crash skips numbers. The positions will pass them, so no row may get one later.
    PERFORM setval({regclass:highest}, s.last_value) FROM {own:seq} s
    WHERE s.is_called AND s.last_value > pg_sequence_last_value({regclass:highest}) AND s.last_value < {MAX_SEQ};
    highest := greatest((SELECT max(p.watermark) FROM {own:partitions} p WHERE p.watermark < {MAX_SEQ}),
                        (SELECT max(e.outbox_seq) FROM {rows} e WHERE e.outbox_seq < {MAX_SEQ}));
    SELECT s.last_value - (NOT s.is_called)::int < highest,
           s.is_called AND greatest(s.last_value, pg_sequence_last_value({regclass:highest})) < highest
    INTO behind, drawn_twice FROM {own:seq} s;
    IF behind IS NOT TRUE AND EXISTS (SELECT FROM {own:schema} m WHERE m.origin = {own:origin}()) THEN
        RETURN NULL;
    END IF;
    PERFORM FROM {own:schema} FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'another instance is recovering the table' USING ERRCODE = 'lock_not_available';
    END IF;
    DELETE FROM {own:leases};

    SELECT greatest(max(e.outbox_seq), highest, 0) INTO highest FROM {rows} e WHERE e.outbox_seq < {MAX_SEQ};
    PERFORM setval({regclass:highest}, highest)
    WHERE coalesce(pg_sequence_last_value({regclass:highest}), -1) NOT BETWEEN highest AND {MAX_SEQ};
    PERFORM {own:draw}();

    -- Numbers that were drawn twice say nothing about order, so creation time has to. The new numbers are below
    -- all others, as rows that are being inserted meanwhile must come later.
    IF drawn_twice OR EXISTS (SELECT FROM {events} e WHERE e.outbox_seq > 0 GROUP BY e.outbox_seq
                              HAVING count(*) > 1 AND bool_or({status} = 0)) THEN
        {set_aside_pending}
        UPDATE {table} e
        SET outbox_seq = n.seq, outbox_transaction = coalesce(nullif({include:batches/last_transaction}, ''), e.outbox_transaction)
        FROM (SELECT o.tid, (SELECT least(min(t.outbox_seq), 0) FROM {rows} t)
                            - row_number() OVER (ORDER BY o.created_at DESC, o.seq DESC) AS seq
              FROM (SELECT e.ctid AS tid, {created_at} AS created_at, e.outbox_seq AS seq FROM {table} e
                    WHERE {status} = 0 FOR NO KEY UPDATE NOWAIT) o) n
        WHERE e.ctid = n.tid;
        DELETE FROM {waiting} w WHERE w.state IN ('waiting', 'delayed');
        INSERT INTO {waiting} (partition, seq, identity)
        SELECT w.partition, w.seq, w.identity FROM {waiting} w WHERE w.state = 'holding' ON CONFLICT DO NOTHING;
    END IF;
    PERFORM {own:rewind}();
    UPDATE {own:schema} SET origin = {own:origin}();
    RETURN NULL;
END
$outbox$;

CREATE OR REPLACE TRIGGER {name:restore} AFTER UPDATE OF partition ON {own:partitions}
FOR EACH STATEMENT EXECUTE FUNCTION {own:restore}();

-- Says whether `restore` had anything to do. That needs the owner's rights, and is reached through its trigger, so
-- it is open to just the roles that may write the publisher's tables.
CREATE OR REPLACE FUNCTION {own:recover}() RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $outbox$
DECLARE
    before xid := (SELECT m.xmin FROM {own:schema} m);
BEGIN
    UPDATE {own:partitions} p SET partition = p.partition WHERE false;
    RETURN NOT EXISTS (SELECT FROM {own:schema} m WHERE m.xmin = before);
END
$outbox$;

CREATE OR REPLACE FUNCTION {own:sees_all}() RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $outbox$
BEGIN
    {include:table/sees_all};
    RETURN true;
END
$outbox$;

REVOKE ALL ON FUNCTION {own:draw}(), {own:drawing}(), {own:number}(), {own:refile}(), {own:reroute}(), {own:deleted}(),
    {own:rewind}(), {own:restore}() FROM PUBLIC;

-- These call each other with their owner's rights, so those that are new get the owner of those that are not.
DO $outbox$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('ALTER %s %s OWNER TO %s', o.kind, o.name, c.relowner::regrole)
        FROM ({include:migrate/own}) o, pg_class c
        WHERE c.oid = {regclass:schema} AND o.owner <> c.relowner AND o.oid IN (
            {regclass:highest}::oid, {regclass:batches}::oid,
            (SELECT f.oid FROM pg_proc f WHERE f.oid = o.oid
                                      AND f.proname IN ({text:draw}, {text:drawing}, {text:number}, {text:deleted},
                                                        {text:restore}, {text:erase})))
    LOOP
        EXECUTE statement;
    END LOOP;
END
$outbox$;

-- These have only their caller's rights.
GRANT EXECUTE ON FUNCTION {own:origin}(), {own:recover}(), {own:next_number}(), {own:sees_all}() TO PUBLIC;

-- In schema version 3, only its trigger told of a source.
UPDATE {own:schema} m SET sources = (
    SELECT coalesce(jsonb_agg(jsonb_build_object(
        'schema', n.nspname, 'name', c.relname, 'function', f.proname,
        'columns', ARRAY(SELECT DISTINCT unistr(r[1])
                         FROM regexp_matches(regexp_replace(f.prosrc, '''[^'']*''', '', 'g'),
                                             'NEW[.](?:U&)?"([^"]*)"', 'g') r))), '[]')
    FROM pg_proc f
    JOIN pg_trigger t ON t.tgfoid = f.oid AND t.tgparentid = 0 AND t.tgtype = 5
    JOIN pg_class c ON c.oid = t.tgrelid
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE f.proname = {text:copy} AND f.pronamespace = quote_ident({schema_text})::regnamespace
) WHERE m.sources = '[]';

DO $outbox$
DECLARE
    named jsonb := '[]';
BEGIN
{include:sources/install}
END
$outbox$;

UPDATE {own:schema} SET compatible = greatest(compatible, 5);
