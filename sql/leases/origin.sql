-- Changes when the table is copied or restored, and when its sequence is restarted.
concat_ws('/', (pg_control_system()).system_identifier, pg_relation_filenode({sequence}),
          (SELECT d.oid FROM pg_database d WHERE d.datname = current_database()))
