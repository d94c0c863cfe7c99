TRUNCATE {named_table}, {table}
