-- What the forms of the group `columns` are read with. None of these functions fails, whatever a row holds: one
-- row would fail every read, and through an index or a trigger the application's INSERT.

-- The value at a path, or NULL if there is none or the text is not JSON that PostgreSQL can take apart.
CREATE OR REPLACE FUNCTION {own:json_member}(document text, path text[]) RETURNS json
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $column$
BEGIN
    RETURN document::json #> path;
EXCEPTION WHEN data_exception OR program_limit_exceeded OR feature_not_supported THEN
    RETURN NULL;
END
$column$;

-- Text that jsonb cannot take is kept, as a JSON string.
CREATE OR REPLACE FUNCTION {own:as_jsonb}(document text) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $column$
BEGIN
    RETURN document::jsonb;
EXCEPTION WHEN data_exception OR program_limit_exceeded OR feature_not_supported THEN
    RETURN to_jsonb(document);
END
$column$;

CREATE OR REPLACE FUNCTION {own:pair_headers}(header_names text[], header_values text[]) RETURNS jsonb
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $column$
    SELECT jsonb_agg(jsonb_build_object('key', h.name, 'value', h.value) ORDER BY h.n)
    FROM unnest(header_names, header_values) WITH ORDINALITY AS h (name, value, n)
$column$;

-- The same text in every session, as an id needs.
CREATE OR REPLACE FUNCTION {own:time_text}(moment anyelement) RETURNS text
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET DateStyle = 'ISO'
AS $column$ SELECT moment::text $column$;

-- Whoever inserts a row runs its indexes' functions. These read no table, and have the caller's rights.
GRANT EXECUTE ON FUNCTION {own:json_member}(text, text[]), {own:as_jsonb}(text), {own:pair_headers}(text[], text[]),
                          {own:time_text}(anyelement) TO PUBLIC;
