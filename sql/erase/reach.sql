-- What an erasure can reach. may_write_inbox is NULL where there is no inbox.
SELECT to_json({unerased_columns}) AS unerased_columns,
       CASE WHEN ({include:inbox/installed}) THEN has_column_privilege(i.name, 'body', 'UPDATE')
                                                  AND has_table_privilege(i.name, 'SELECT') END AS may_write_inbox
FROM to_regclass('inbox_messages') AS i (name)
