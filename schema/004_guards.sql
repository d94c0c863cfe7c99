-- Keeps every pending row where a scan finds it, whatever is done to the table, and lets only the publisher's role
-- move the publisher's state. Every statement may be run again.
--
-- The triggers run inside the application's statements, so none may fail because a table or a column was renamed.
-- They give way instead, and the publisher's conditions report the damage.

-- First, so that the lock which waits for the application is not taken while another holds up the instances.
LOCK TABLE {table} IN SHARE ROW EXCLUSIVE MODE;

-- `compatible` is the oldest schema version whose programs may run on this one. Each later migration sets it.
ALTER TABLE {own:schema} ADD COLUMN IF NOT EXISTS compatible integer;
UPDATE {own:schema} SET compatible = greatest(compatible, 4);

-- `routes` is a fingerprint of the instance's routes. One that is `stopped` by a condition takes no partitions.
ALTER TABLE {own:instances}
    ADD COLUMN IF NOT EXISTS routes bigint,
    ADD COLUMN IF NOT EXISTS stopped boolean NOT NULL DEFAULT false;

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
        -- One writer at a time sets it forward. The lock is given up at once, with its subtransaction.
        BEGIN
            PERFORM pg_advisory_xact_lock(hashtext('outbox draw'), 0);
            PERFORM setval({sequence}, highest) WHERE pg_sequence_last_value({sequence}) < highest;
            RAISE lock_not_available;
        EXCEPTION WHEN lock_not_available THEN
            drawn := nextval({sequence});
        END;
    END LOOP;
    RETURN setval({regclass:highest}, drawn);
END
$outbox$;

-- A new row joins the end of the hot lane under a number of its own, whatever its INSERT says of our columns.
-- Only a role that may update the table can bring a lease, or restore rows with numbers that are not in use.
CREATE OR REPLACE FUNCTION {own:number}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $outbox$
DECLARE
    trusted boolean;
BEGIN
    BEGIN
        IF NEW.outbox_seq = currval({sequence}) AND NEW.outbox_seq > pg_sequence_last_value({regclass:highest})
           AND NEW.outbox_lane = {HOT} AND NEW.outbox_transaction IS NULL AND {new:locked_until} IS NULL THEN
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
            RETURN NEW;
        END IF;
        NEW.outbox_seq := {own:draw}();
        NEW.outbox_lane := {HOT};
        NEW.outbox_transaction := NULL;
        IF NOT trusted THEN
            {new:locked_until} := NULL;
            {new:locked_by} := NULL;
        END IF;
    EXCEPTION WHEN syntax_error_or_access_rule_violation OR invalid_schema_name THEN
        NULL;
    END;
    RETURN NEW;
END
$outbox$;

CREATE OR REPLACE TRIGGER {name:number} BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION {own:number}();

-- Files a row whose status someone else changed, by command or by hand, and wakes the stream behind it.
CREATE OR REPLACE FUNCTION {own:refile}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $outbox$
DECLARE
    released bigint;
BEGIN
    IF TG_RELID IS DISTINCT FROM {table_oid} THEN
        RETURN NULL;
    ELSIF OLD.outbox_lane = {FAILED} THEN
        UPDATE {own:lanes} l SET held_by = NULL, retry_at = now()
        WHERE l.partition = {old:partition} AND l.held_by = OLD.outbox_seq
        RETURNING l.id INTO released;
    ELSE
        {include:table/end_backoff};
    END IF;
    UPDATE {table} e
    SET outbox_lane = CASE {status} WHEN 0 THEN coalesce(released, {HOT}) WHEN 2 THEN {FAILED}
                                    WHEN 3 THEN {CANCELLED} ELSE {HOT} END,
        outbox_seq = CASE WHEN {status} = 0 AND released IS NULL THEN {own:draw}() ELSE e.outbox_seq END,
        outbox_transaction = NULL{tidy_status}
    WHERE {id} = {new:id};
    RETURN NULL;
EXCEPTION WHEN undefined_table OR undefined_column THEN
    RETURN NULL;
END
$outbox$;

-- A pending row that is given another key, or a delayed one another time, joins the end of its stream: it is set
-- aside here, and numbered when the statement ends, so that the rows of one UPDATE keep their order.
-- A waiting row with another type or topic keeps its place, and its partition's owner is left a notice to rebuild the
-- lanes. A notice is a row of its own for each transaction, so no writer waits for another.
CREATE OR REPLACE FUNCTION {own:reroute}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $outbox$
BEGIN
    IF TG_RELID IS DISTINCT FROM {table_oid} THEN
        RETURN NULL;
    ELSIF TG_LEVEL = 'STATEMENT' THEN
        UPDATE {table} e SET outbox_lane = {HOT}, outbox_seq = n.seq
        FROM (SELECT o.tid, {own:draw}() AS seq
              FROM (SELECT e.ctid AS tid FROM {table} e WHERE e.outbox_lane = {EDITED} ORDER BY e.outbox_seq) o) n
        WHERE e.ctid = n.tid;
    ELSIF ({old:stream}, {old:key}) IS DISTINCT FROM ({new:stream}, {new:key})
          OR (NEW.outbox_lane = {DELAYED} AND {old:deliver_at} IS DISTINCT FROM {new:deliver_at}) THEN
        {include:table/end_backoff};
        UPDATE {table} e SET outbox_lane = {EDITED}, outbox_transaction = NULL WHERE {id} = {new:id};
    ELSIF NEW.outbox_lane > 0
          AND ({old:event_type}::text, {old:topic}::text) IS DISTINCT FROM ({new:event_type}::text, {new:topic}::text) THEN
        INSERT INTO {own:lanes} (partition, id, destination, is_stream, retry_at)
        VALUES ({new:partition}, {NOTICES} - txid_current(), '', false, 'infinity') ON CONFLICT DO NOTHING;
    END IF;
    RETURN NULL;
EXCEPTION WHEN undefined_table OR undefined_column THEN
    RETURN NULL;
END
$outbox$;

CREATE OR REPLACE TRIGGER {name:reroute} AFTER UPDATE OF {routing_columns}, {bare:deliver_at} ON {table}
FOR EACH ROW WHEN ({new:status} = 0) EXECUTE FUNCTION {own:reroute}();
CREATE OR REPLACE TRIGGER {name:renumber} AFTER UPDATE OF {routing_columns}, {bare:deliver_at} ON {table}
FOR EACH STATEMENT EXECUTE FUNCTION {own:reroute}();

-- No stream waits for a row that is gone.
CREATE OR REPLACE FUNCTION {own:deleted}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $outbox$
BEGIN
    IF TG_RELID IS DISTINCT FROM {table_oid} THEN
        RETURN NULL;
    ELSIF TG_OP = 'TRUNCATE' THEN
        UPDATE {own:lanes} l SET held_by = NULL, retry_at = now() WHERE l.id > 0;
    ELSE
        {include:table/end_backoff};
    END IF;
    RETURN NULL;
EXCEPTION WHEN undefined_table OR undefined_column THEN
    RETURN NULL;
END
$outbox$;

CREATE OR REPLACE TRIGGER {name:deleted} AFTER DELETE ON {table}
FOR EACH ROW WHEN (OLD.outbox_lane > 0) EXECUTE FUNCTION {own:deleted}();
CREATE OR REPLACE TRIGGER {name:truncated} AFTER TRUNCATE ON {table}
FOR EACH STATEMENT EXECUTE FUNCTION {own:deleted}();

-- Makes the watermarks true again after a copy, a restore or a sequence that went back. It holds up no INSERT, but
-- for the moment in which `rewind` asks for its lock.
CREATE OR REPLACE FUNCTION {own:restore}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $outbox$
DECLARE
    highest bigint;
    behind boolean;
    drawn_twice boolean;
BEGIN
    SELECT max(greatest(p.watermark, (SELECT max(e.outbox_seq) FROM {table} e
                                      WHERE e.outbox_lane = {HOT} AND {partition} = p.partition
                                        AND e.outbox_seq < {MAX_SEQ})))
    INTO highest FROM {own:partitions} p WHERE p.watermark < {MAX_SEQ};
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

    SELECT greatest(max(e.outbox_seq), highest, 0) INTO highest FROM {table} e WHERE e.outbox_seq < {MAX_SEQ};
    PERFORM setval({regclass:highest}, highest)
    WHERE coalesce(pg_sequence_last_value({regclass:highest}), -1) NOT BETWEEN highest AND {MAX_SEQ};
    PERFORM {own:draw}();

    -- Numbers that were drawn twice say nothing about order, so creation time has to. The new numbers are below
    -- all others, as rows that are being inserted meanwhile must come later.
    IF drawn_twice OR EXISTS (SELECT FROM {table} e WHERE e.outbox_seq > 0 GROUP BY e.outbox_seq
                              HAVING count(*) > 1 AND bool_or({status} = 0)) THEN
        UPDATE {table} e SET outbox_seq = n.seq
        FROM (SELECT o.tid, (SELECT least(min(t.outbox_seq), 0) FROM {table} t)
                            - row_number() OVER (ORDER BY o.created_at DESC, o.seq DESC) AS seq
              FROM (SELECT e.ctid AS tid, {created_at} AS created_at, e.outbox_seq AS seq FROM {table} e
                    WHERE {status} = 0 FOR NO KEY UPDATE NOWAIT) o) n
        WHERE e.ctid = n.tid;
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

ALTER FUNCTION {own:origin}() SECURITY INVOKER;

CREATE OR REPLACE FUNCTION {own:sees_all}() RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $outbox$
BEGIN
    {include:table/sees_all};
    RETURN true;
END
$outbox$;

REVOKE ALL ON FUNCTION {own:draw}(), {own:number}(), {own:deleted}(), {own:restore}() FROM PUBLIC;

-- These have only their caller's rights.
GRANT EXECUTE ON FUNCTION {own:origin}(), {own:recover}(), {own:sees_all}() TO PUBLIC;
