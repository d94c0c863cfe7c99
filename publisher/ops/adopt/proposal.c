#include "ops/adopt/proposal.h"

#include "ops/adopt/study.h"
#include "ops/adopt/vocabulary.h"
#include "store/adopt/discover.h"
#include "store/migrate/copy.h"
#include "store/migrate/preflight.h"

#include <string.h>

#define DEFAULT_TABLE "outbox_messages"

enum {
    PREFLIGHT_MS = 2000,
    QUERY_MS = 120000,
};

void proposal_clear(struct proposal *proposal)
{
    g_clear_pointer(&proposal->entries, g_array_unref);
}

static void propose_table(struct study *study, const char *setting, const char *name, const char *note)
{
    study_propose(study, setting, study_text("%s.%s", study_spelt(study->table->schema), study_spelt(name)),
                  note);
}

/* Says so if the guesses rest on less than all the rows. */
static void note_the_evidence(struct study *study)
{
    if (!study->sample.is_readable)
        study_ask(study, NULL, NULL,
                  "This role may not read every row of the table, so no guess was tested against "
                  "them. Run `outbox init` as the table's owner, or check the mapping yourself and "
                  "delete this comment.");
    else if (study->sample.is_partial)
        study_propose(study, NULL, NULL,
                      "The table is large, so the guesses were tested against a sample of its rows. "
                      "`outbox migrate` reads them all, and refuses a status that is not listed.");
}

/* Takes the columns that are named for these roles as dealt with. */
static void cover_roles(struct study *study, enum role first, enum role last)
{
    for (enum role role = first; role <= last; role++) {
        g_autoptr(GPtrArray) found = vocabulary_columns(study->table, role);
        const struct column *exact = table_column(study->table, role_rules[role].name);

        if (exact || found->len == 1)
            g_hash_table_add(study->covered, exact ? (void *)exact : found->pdata[0]);
    }
}

static bool propose_mapping(struct study *study, struct error *err)
{
    const struct relay *relay = study->relay;

    study->proposal->summary =
        study_text("%s is %s%s. Check the mapping, which goes by the columns' names, types and rows.",
                   study->table->shown, relay->name ? "the table of " : "a table of your own",
                   relay->name ? relay->name : "");
    propose_table(study, "table", study->table->name, NULL);
    study->group = "columns";
    note_the_evidence(study);
    if (!propose_roles(study, ROLE_ID, ROLE_DELIVER_AT, err) || !propose_marker(study, err) ||
        !propose_roles(study, ROLE_RETRY_COUNT, ROLE_COUNT - 1, err))
        return false;
    propose_header_columns(study);
    ask_about_the_rest(study);
    study->group = "retention";
    study_propose(study, "processed", relay->deletes_sent ? "0s" : "forever",
                  relay->deletes_sent ? "Sent rows are deleted at once, as before."
                                      : "With a time such as \"7d\", sent rows are deleted, those "
                                        "from before the changeover too.");
    return true;
}

static bool is_debezium_table(const struct table *table)
{
    g_autoptr(GPtrArray) statuses = vocabulary_columns(table, ROLE_STATUS);
    g_autoptr(GPtrArray) times = vocabulary_columns(table, ROLE_PROCESSED_AT);

    return table_column(table, copy_defaults.id) && table_column(table, copy_defaults.topic) &&
           table_column(table, copy_defaults.key) && table_column(table, copy_defaults.payload) &&
           !statuses->len && !times->len;
}

static bool propose_copy(struct study *study, bool is_debezium, struct error *err)
{
    const char *source = study->table->name;
    bool is_default = strcmp(source, DEFAULT_TABLE) == 0;

    study->proposal->summary =
        study_text("%s is %s, so a trigger will copy each insert into a new table.", study->table->shown,
                   is_debezium ? "the table of Debezium's outbox router" : "partitioned");
    propose_table(study, "copy_from", source,
                  "The application goes on writing here. Rows from before `outbox migrate` are not sent.");
    propose_table(study, "table", is_default ? DEFAULT_TABLE "_copied" : DEFAULT_TABLE,
                  "`outbox migrate` creates it.");
    if (is_debezium) {
        study->group = "kafka";
        study_propose(
            study, "default_format", "debezium",
            "Events go to outbox.event.<aggregatetype>, with the key aggregateid and the header id.");
        return true;
    }
    study->group = "columns";
    if (!propose_roles(study, ROLE_ID, ROLE_DELIVER_AT, err))
        return false;
    cover_roles(study, ROLE_PROCESSED_AT, ROLE_STATUS);
    ask_about_the_rest(study);
    return true;
}

static void propose_classic(struct study *study)
{
    study->proposal->summary =
        study_text("%s has the columns of the classic table, so it needs no mapping.", study->table->shown);
    propose_table(study, "table", study->table->name, NULL);
    note_the_evidence(study);
    cover_roles(study, ROLE_ID, ROLE_COUNT - 1);
    ask_about_the_rest(study);
    study->group = "retention";
    study_propose(study, "processed", NULL,
                  "Unless this is set, sent rows are deleted after 7 days, those from before the "
                  "changeover too.");
}

/* Whether migrate would refuse the classic table as it is. Its last test reads every row, and is cut short.
 */
static bool is_refused(struct db *db, const struct table *table)
{
    struct error objection = {0};

    db_set_timeout(db, PREFLIGHT_MS);
    bool passed = preflight_check(db, table, NULL, &objection);
    db_set_timeout(db, QUERY_MS);
    return !passed && objection.kind == ERROR_USAGE;
}

static bool study_table(struct study *study, struct error *err)
{
    const struct table *table = study->table;
    struct error objection = {0};
    bool is_debezium = is_debezium_table(table);

    if (is_debezium || !table->is_plain)
        return propose_copy(study, is_debezium, err);
    study->is_classic = roles_are_classic(table, &objection);
    bool needs_no_mapping = study->is_classic;
    if (needs_no_mapping && !table->sequence) {
        if (!test_classic_values(study, &needs_no_mapping, err))
            return false;
        needs_no_mapping = needs_no_mapping && !is_refused(study->sample.db, table);
    }
    if (!needs_no_mapping)
        return propose_mapping(study, err);
    propose_classic(study);
    return true;
}

static void propose_new_table(struct study *study, const char *lookalikes)
{
    study->proposal->summary =
        "No table with a payload is called an outbox, so `outbox migrate` will create one.";
    study_propose(
        study, "table", DEFAULT_TABLE,
        *lookalikes
            ? study_text("If one of these is your outbox, run `outbox init --table NAME`: %s.", lookalikes)
            : NULL);
}

/* Sets `*name` to the outbox's. If there is none, it proposes a new table instead. */
static bool find_outbox(struct study *study, struct db *db, const char **name, struct error *err)
{
    g_auto(GStrv) payloads = vocabulary_names(ROLE_PAYLOAD);
    g_auto(GStrv) shapes = relay_shapes();
    g_auto(GStrv) outboxes = NULL;
    g_auto(GStrv) lookalikes = NULL;

    if (!discover_tables(db, payloads, shapes, &outboxes, &lookalikes, err))
        return false;
    g_autofree char *list = g_strjoinv(", ", outboxes[0] ? outboxes : lookalikes);
    if (g_strv_length(outboxes) > 1) {
        error_set(err, ERROR_FAILED, "several tables may be the outbox: %s", list);
        return error_hint(err, "name one with --table; each outbox has its own configuration");
    }
    *name = g_intern_string(outboxes[0]);
    if (!*name)
        propose_new_table(study, list);
    return true;
}

bool proposal_make(struct db *db, const char *name, struct proposal *proposal, struct error *err)
{
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    struct study study = {.proposal = proposal, .group = "database", .covered = covered};

    proposal->entries = g_array_new(FALSE, FALSE, sizeof(struct proposed));
    db_set_timeout(db, QUERY_MS);
    if (!name && !find_outbox(&study, db, &name, err))
        return false;
    if (!name)
        return true;

    g_autoptr(owned_table) table = table_describe(db_connection(db), "--table", name, err);
    if (!table || !table->exists)
        return table && table_missing(table, err);
    study.table = table;
    study.relay = relay_of(table);
    bool done = sample_take(&study.sample, db, table, err) && study_table(&study, err);
    sample_clear(&study.sample);
    return done;
}
