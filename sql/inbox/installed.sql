-- Whether search_path leads to our inbox, and not to none or to another program's table of that name.
SELECT EXISTS (SELECT FROM pg_catalog.pg_attribute
               WHERE attrelid = pg_catalog.to_regclass('inbox_messages') AND attname = 'inbox_seq')
