#include "ops/proposal.h"

#include "ops/vocabulary.h"
#include "store/copy.h"
#include "store/discover.h"
#include "store/mapping.h"
#include "store/preflight.h"

#include <string.h>

#define DEFAULT_TABLE "outbox_messages"

struct study {
    struct db *db;
    const struct table *table;
    struct proposal *proposal;
    bool is_classic;
    const struct column *columns[ROLE_COUNT];
};

static void proposed_clear(void *pointer)
{
    struct proposed *entry = pointer;

    g_free(entry->value);
    g_free(entry->note);
}

void proposal_clear(struct proposal *proposal)
{
    g_clear_pointer(&proposal->summary, g_free);
    g_clear_pointer(&proposal->entries, g_array_unref);
}

/* It takes over the entry's value and note. */
static void add(struct proposal *proposal, struct proposed entry)
{
    g_array_append_val(proposal->entries, entry);
}

static void propose(struct study *study, const char *name, char *value, char *note)
{
    add(study->proposal, (struct proposed){"columns", name, value, note, false});
}

static void ask(struct study *study, const char *name, char *note)
{
    add(study->proposal, (struct proposed){"columns", name, NULL, note, true});
}

static void list(GString *text, const char *item)
{
    g_string_append_printf(text, "%s%s", text->len ? ", " : "", item);
}

/* A name as a setting takes it, in quotes only where it needs them. */
static char *spelt(const char *name)
{
    return strpbrk(name, "\".: ") ? sql_quoted(name) : g_strdup(name);
}

static void propose_table(struct study *study, const char *setting, const char *name, const char *note)
{
    g_autofree char *schema = spelt(study->table->schema);
    g_autofree char *table = spelt(name);

    add(study->proposal,
        (struct proposed){"database", setting, g_strconcat(schema, ".", table, NULL), g_strdup(note), false});
}

static const char *absence(enum role role)
{
    switch (role) {
    case ROLE_ID:
        return "No column is plainly the id. Name the primary key.";
    case ROLE_PAYLOAD:
        return "No column is plainly the payload.";
    case ROLE_EVENT_TYPE:
        return "No column is plainly the event's type, so routes match its topic, or else the table's name.";
    case ROLE_TOPIC:
        return "No column names a topic, so an event goes where its route or kafka.default_topic says.";
    case ROLE_KEY:
        return "No column is plainly a key. Without one, events arrive in no particular order.";
    default:
        return NULL;
    }
}

static GPtrArray *candidates(const struct table *table, enum role role)
{
    GPtrArray *found = vocabulary_columns(table, role);
    bool any_unique = role == ROLE_ID && !found->len;

    for (unsigned i = 0; any_unique && i < table->columns->len; i++) {
        struct column *column = table->columns->pdata[i];

        if (column->unique && !column->nullable)
            g_ptr_array_add(found, column);
    }
    return found;
}

static void propose_role(struct study *study, enum role role)
{
    const char *name = role_rules[role].name;
    g_autoptr(GPtrArray) found = candidates(study->table, role);
    g_autoptr(GString) names = g_string_new(NULL);

    for (unsigned i = 0; i < found->len; i++)
        list(names, ((struct column *)found->pdata[i])->name);
    if (found->len > 1) {
        ask(study, name, g_strdup_printf("It could be any of: %s.", names->str));
    } else if (found->len) {
        const struct column *column = found->pdata[0];
        g_autofree char *objection = role_objection(role, column);

        if (objection)
            propose(study, NULL, NULL,
                    g_strdup_printf("%s cannot serve as %s: %s.", column->name, name, objection));
        else
            propose(study, name, spelt(column->name), NULL);
        study->columns[role] = objection ? NULL : column;
    } else if (absence(role)) {
        add(study->proposal, (struct proposed){"columns", name, NULL, g_strdup(absence(role)),
                                               role == ROLE_ID || role == ROLE_PAYLOAD});
    }
}

/* Only the classic table's numbers are known to mean anything. */
static bool meaning(const struct study *study, const char *value, enum event_status *status, bool *is_interim)
{
    if (!study->is_classic)
        return vocabulary_status(value, status, is_interim) && !strchr(value, ',');
    *is_interim = false;
    *status = (enum event_status)(*value - '0');
    return *value >= '0' && *value <= '2' && !value[1];
}

static void propose_values_of(struct study *study, const GArray *values, enum event_status wanted)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    g_autoptr(GString) interim = g_string_new(NULL);

    for (unsigned i = 0; i < values->len; i++) {
        const char *value = g_array_index(values, struct discovery, i).text;
        enum event_status status = EVENT_PENDING;
        bool is_interim = false;

        if (meaning(study, value, &status, &is_interim) && status == wanted)
            list(is_interim ? interim : plain, value);
    }
    if (study->is_classic && wanted != EVENT_CANCELLED)
        g_string_printf(plain, "%d", wanted);
    if (plain->len && interim->len)
        list(plain, interim->str);
    if (plain->len)
        propose(study, mapping_status_names[wanted], g_strdup(plain->str),
                interim->len ? g_strdup_printf("A row that is left at %s is sent again.", interim->str)
                             : NULL);
    else if (wanted <= EVENT_PROCESSED)
        ask(study, mapping_status_names[wanted],
            g_strdup_printf("Which value does a %s row have?", mapping_status_names[wanted]));
}

static bool propose_values(struct study *study, struct error *err)
{
    g_autoptr(GArray) values = discover_values(study->db, study->table, study->columns[ROLE_STATUS], err);
    g_autoptr(GString) unknown = g_string_new(NULL);

    if (!values)
        return false;
    for (unsigned i = 0; i < values->len; i++) {
        const struct discovery *value = &g_array_index(values, struct discovery, i);
        g_autofree char *counted =
            g_strdup_printf("%s (%" G_GINT64_FORMAT " rows)", value->text, value->number);
        enum event_status status = EVENT_PENDING;
        bool is_interim = false;

        if (!meaning(study, value->text, &status, &is_interim))
            list(unknown, counted);
    }
    if (unknown->len)
        ask(study, NULL,
            g_strdup_printf("List each of these under pending, processed, failed or cancelled: %s.",
                            unknown->str));
    for (enum event_status which = 0; which <= EVENT_CANCELLED; which++)
        propose_values_of(study, values, which);
    return true;
}

static bool propose_marker(struct study *study, struct error *err)
{
    const struct column *status = study->columns[ROLE_STATUS];

    if (!status && !study->columns[ROLE_PROCESSED_AT])
        ask(study, "processed_at",
            g_strdup("No column plainly says whether a row was sent. Name it here, or as status. If your "
                     "relay deletes what it "
                     "has sent, write \"outbox_processed_at\". If the application deletes its own rows, use "
                     "database.copy_from."));
    return !status || status->kind == COLUMN_BOOLEAN || propose_values(study, err);
}

static void propose_the_rest(struct study *study)
{
    g_autoptr(GString) headers = g_string_new(NULL);
    g_autoptr(GString) unused = g_string_new(NULL);

    for (unsigned i = 0; i < study->table->columns->len; i++) {
        const struct column *column = study->table->columns->pdata[i];
        const char *header = vocabulary_header(column->name);
        g_autofree char *name = spelt(column->name);
        bool used = study->table->sequence &&
                    (g_str_has_prefix(name, "outbox_") || g_str_has_prefix(name, "published_"));

        for (int role = 0; role < ROLE_COUNT; role++)
            used |= study->columns[role] == column;
        if (!used)
            list(header ? headers : unused, name);
        if (!used && header)
            g_string_append_printf(headers, ":%s", header);
    }
    if (headers->len || unused->len)
        propose(study, "header_columns", headers->len ? g_strdup(headers->str) : NULL,
                unused->len
                    ? g_strdup_printf("These are not sent, unless you list them as headers: %s.", unused->str)
                    : NULL);
}

static bool propose_mapping(struct study *study, struct error *err)
{
    study->proposal->summary = g_strdup_printf(
        "%s is a table of your own. Check the mapping, which goes by the columns' names and types.",
        study->table->shown);
    propose_table(study, "table", study->table->name, NULL);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        propose_role(study, role);
        if (role == ROLE_STATUS && !propose_marker(study, err))
            return false;
    }
    propose_the_rest(study);
    add(study->proposal,
        (struct proposed){
            "retention", "processed", g_strdup("forever"),
            g_strdup(
                "With a time such as \"7d\", sent rows are deleted, those from before the changeover too."),
            false});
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

static void propose_copy(struct study *study, bool is_debezium)
{
    const char *source = study->table->name;
    bool is_default = strcmp(source, DEFAULT_TABLE) == 0;

    study->proposal->summary =
        g_strdup_printf("%s is %s, so a trigger will copy each insert into a new table.", study->table->shown,
                        is_debezium ? "the table of Debezium's outbox router" : "partitioned");
    propose_table(study, "copy_from", source,
                  "The application goes on writing here. Rows from before `outbox migrate` are not sent.");
    propose_table(study, "table", is_default ? DEFAULT_TABLE "_copied" : DEFAULT_TABLE,
                  "`outbox migrate` creates it.");
    if (is_debezium)
        add(study->proposal,
            (struct proposed){
                "kafka", "default_format", g_strdup("debezium"),
                g_strdup(
                    "Events go to outbox.event.<aggregatetype>, with the key aggregateid and the header id."),
                false});
    for (enum role role = 0; !is_debezium && role <= ROLE_DELIVER_AT; role++)
        propose_role(study, role);
}

static bool study_table(struct study *study, struct error *err)
{
    const struct table *table = study->table;
    struct error objection = {0};
    bool is_debezium = is_debezium_table(table);

    if (is_debezium || !table->is_plain) {
        propose_copy(study, is_debezium);
        return true;
    }
    study->is_classic = roles_are_classic(table, &objection);
    if (!study->is_classic || (!table->sequence && !preflight_check(study->db, table, NULL, &objection)))
        return propose_mapping(study, err);
    study->proposal->summary =
        g_strdup_printf("%s has the columns of the classic table, so it needs no mapping.", table->shown);
    propose_table(study, "table", table->name, NULL);
    add(study->proposal, (struct proposed){"retention", "processed", NULL,
                                           g_strdup("Unless this is set, sent rows are deleted after 7 days, "
                                                    "those from before the changeover too."),
                                           false});
    return true;
}

/* Sets `*name`, or else proposes a new table. */
static bool find_table(struct db *db, char **name, struct proposal *proposal, struct error *err)
{
    g_auto(GStrv) payloads = vocabulary_names(ROLE_PAYLOAD);
    g_autoptr(GArray) tables = discover_tables(db, payloads, err);
    g_autoptr(GString) outboxes = g_string_new(NULL);
    g_autoptr(GString) others = g_string_new(NULL);
    int64_t count = 0;

    if (!tables)
        return false;
    for (unsigned i = 0; i < tables->len; i++) {
        const struct discovery *table = &g_array_index(tables, struct discovery, i);

        list(table->number ? outboxes : others, table->text);
        count += table->number;
    }
    if (count > 1) {
        error_set(err, ERROR_FAILED, "several tables may be the outbox: %s", outboxes->str);
        return error_hint(err, "name one with --table; each outbox has its own configuration");
    }
    if (count) {
        *name = g_strdup(outboxes->str);
        return true;
    }
    proposal->summary =
        g_strdup("No table with a payload is called an outbox, so `outbox migrate` will create one.");
    add(proposal, (struct proposed){
                      "database", "table", g_strdup(DEFAULT_TABLE),
                      others->len ? g_strdup_printf(
                                        "If one of these is your outbox, run `outbox init --table NAME`: %s.",
                                        others->str)
                                  : NULL,
                      false});
    return true;
}

bool proposal_make(struct db *db, const char *name, struct proposal *proposal, struct error *err)
{
    g_autofree char *found = g_strdup(name);

    proposal->entries = g_array_new(FALSE, FALSE, sizeof(struct proposed));
    g_array_set_clear_func(proposal->entries, proposed_clear);
    if (!found && !find_table(db, &found, proposal, err))
        return false;
    if (!found)
        return true;

    g_autoptr(owned_table) table = table_describe(db, "--table", found, err);
    if (!table || !table->exists)
        return table && table_missing(table, err);
    return study_table(&(struct study){.db = db, .table = table, .proposal = proposal}, err);
}
