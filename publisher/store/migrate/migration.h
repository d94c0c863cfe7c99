/* What the parts of store/migrate/migrate.h share. Main's thread. Texts are SQL with the placeholders of
 * layout.h. */
#pragma once

#include "store/migrate/migrate.h"
#include "store/query.h"
#include "store/table/layout.h"

enum {
    MIGRATION_STEP_MS = 800 /* the longest that a change may block the application */
};

struct migration {
    const struct database_settings *settings;
    const struct migrate_options *options;
    struct db *db; /* NULL for a script that needs none */
    struct table *table;
    struct layout *layout;
    struct installed installed;
    bool is_copy; /* the table was put in the place of the one that was migrated */
    int from;     /* the version that needs no more work */
};

/* migrate.c. Finds the table, and what has been installed for it. */
MUST_CHECK bool migration_look(struct migration *migration, struct error *err);
void migration_clear(struct migration *migration);

/* steps.c */

/* The text between the checks that every change to the schema must pass. Free it with g_free. */
char *migration_guarded(const struct migration *migration, const char *text);

pg_result *migration_query(const struct migration *migration, const char *text, struct error *err);

/* A lock was not to be had, there was a deadlock, or the step's time ran out. */
bool migration_was_busy(const struct error *err);

/* Runs statements in a transaction, which it tries again while a lock is not to be had at once. */
MUST_CHECK bool migration_transact(const struct migration *migration, const char *text, struct error *err);

/* Changes the schema in one transaction, which it tries again until the table is free for a moment. */
MUST_CHECK bool migration_alter(const struct migration *migration, const char *text, struct error *err);

/* The same, but that the indexes on the table are built concurrently, between transactions. */
MUST_CHECK bool migration_alter_live(const struct migration *migration, const char *text, struct error *err);

/* Builds just those indexes, where they are missing or invalid. */
MUST_CHECK bool migration_build_indexes(const struct migration *migration, const char *text,
                                        struct error *err);

/* Numbers the rows that are already there, in short transactions. */
MUST_CHECK bool migration_take_on(const struct migration *migration, struct error *err);

/* mend.c */

/* Sets `is_copy`. For a copy, the table and the layout then name the sequence that it is going to get. */
MUST_CHECK bool migration_recognise_copy(struct migration *migration, struct error *err);

/* Gives a copy the sequence, and numbers its pending rows. What else it lacks is damage. */
MUST_CHECK bool migration_take_over_copy(const struct migration *migration, struct error *err);

/* Restores the indexes and triggers that `migrations` make, if the table's conditions ask for it. */
MUST_CHECK bool migration_mend(const struct migration *migration, const char *migrations, struct error *err);

/* report.c. Logs how the rows will be counted, and what else the changes touch. */
MUST_CHECK bool migration_report(const struct migration *migration, struct error *err);

/* spelling.c. Fails if the table's schema does not exist and was probably meant to be another. */
MUST_CHECK bool migration_check_spelling(const struct migration *migration, struct error *err);
