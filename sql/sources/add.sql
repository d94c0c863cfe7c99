-- Copies what is inserted into the tables of database.copy_from.
DO $outbox$
DECLARE
    named jsonb := {copy_sources};
BEGIN
{include:sources/install}
END
$outbox$;
