#include "store/table/roles.h"

#include <string.h>

#define ROLE(member) .name = #member, .offset = offsetof(struct column_settings, member)
#define A_TIME .kinds = COLUMN_TIME, .types = "timestamp or timestamptz"
#define A_NAME .kinds = COLUMN_TEXT | COLUMN_ENUM | COLUMN_INTEGER, .types = "text, an enum or an integer"
#define SOME_TEXT(length) .kinds = COLUMN_TEXT, .types = "text", .min_characters = (length)
#define OR_A_MEMBER .forms = {.member = true, .kind = COLUMN_TEXT}
#define CLEARED .written = true, .cleared = true

const struct role_rule role_rules[ROLE_COUNT] = {
    [ROLE_ID] = {ROLE(id), .kinds = COLUMN_UUID | COLUMN_TEXT | COLUMN_INTEGER | COLUMN_XID8,
                 .types = "uuid, text, an integer or xid8",
                 .forms = {.list_kinds =
                               COLUMN_UUID | COLUMN_TEXT | COLUMN_INTEGER | COLUMN_XID8 | COLUMN_TIME,
                           .list_types = "uuid, text, an integer, xid8 or a timestamp",
                           .kind = COLUMN_TEXT}},
    [ROLE_EVENT_TYPE] = {ROLE(event_type), A_NAME, OR_A_MEMBER},
    [ROLE_TOPIC] = {ROLE(topic), A_NAME, OR_A_MEMBER},
    [ROLE_KEY] = {ROLE(key), .kinds = COLUMN_UUID | COLUMN_TEXT | COLUMN_INTEGER | COLUMN_BYTES,
                  .types = "text, uuid, an integer or bytea", OR_A_MEMBER},
    [ROLE_PAYLOAD] = {ROLE(payload), .kinds = COLUMN_JSONB | COLUMN_JSON | COLUMN_TEXT | COLUMN_BYTES,
                      .types = "jsonb, json, text or bytea", OR_A_MEMBER},
    [ROLE_HEADERS] = {ROLE(headers), .kinds = COLUMN_JSONB | COLUMN_JSON | COLUMN_TEXT,
                      .types = "jsonb, json or text",
                      .forms = {.member = true,
                                .list_kinds = COLUMN_TEXT_ARRAY,
                                .list_types = "text[] or varchar[]",
                                .kind = COLUMN_JSONB}},
    [ROLE_CREATED_AT] = {ROLE(created_at), A_TIME, .added = "timestamptz NOT NULL DEFAULT now()"},
    [ROLE_DELIVER_AT] = {ROLE(deliver_at), A_TIME, .added = "timestamptz"},
    [ROLE_PROCESSED_AT] = {ROLE(processed_at), A_TIME, CLEARED, .added = "timestamptz"},
    [ROLE_STATUS] = {ROLE(status), .kinds = COLUMN_BOOLEAN | COLUMN_INTEGER | COLUMN_TEXT | COLUMN_ENUM,
                     .types = "boolean, an integer, text or an enum", .written = true},
    [ROLE_RETRY_COUNT] = {ROLE(retry_count), .kinds = COLUMN_INTEGER, .types = "an integer", .written = true,
                          .added = "integer NOT NULL DEFAULT 0"},
    [ROLE_ERROR_MESSAGE] = {ROLE(error_message), SOME_TEXT(2000), CLEARED, .added = "text"},
    [ROLE_LOCKED_BY] = {ROLE(locked_by), SOME_TEXT(100), CLEARED, .added = "text"},
    [ROLE_LOCKED_UNTIL] = {ROLE(locked_until), A_TIME, CLEARED, .added = "timestamptz"},
};

char *role_objection(enum role role, const struct column *column)
{
    const struct role_rule *rule = &role_rules[role];

    if (!(column->kind & rule->kinds))
        return g_strdup_printf("it is %s, and must be %s", column->type, rule->types);
    if (rule->cleared && !column->nullable)
        return g_strdup("it is NOT NULL, and the publisher clears it");
    if (column->max_characters && column->max_characters < rule->min_characters)
        return g_strdup_printf("it is %s, and must hold %d characters", column->type, rule->min_characters);
    return NULL;
}

static bool assign(const struct table *table, enum role role, const char *text, const struct column **column,
                   struct error *err)
{
    const struct role_rule *rule = &role_rules[role];

    if (rule->added && g_str_has_prefix(text, "outbox_") && strcmp(text + strlen("outbox_"), rule->name) == 0)
        return true;
    *column = column_forms_read(table, rule->name, &rule->forms, &text, "", err);
    if (!*column)
        return false;

    g_autofree char *objection = role_objection(role, *column);
    if (!objection)
        return true;
    error_set(err, ERROR_USAGE, "columns.%s cannot be \"%s\": %s", rule->name, (*column)->name, objection);
    if (role == ROLE_HEADERS && (*column)->kind == COLUMN_TEXT_ARRAY)
        return error_hint(err, "name two arrays, as in headers = \"header_names, header_values\";");
    return rule->added ? error_hint(err, "leave it out, and `outbox migrate` adds a column for it")
                       : error_hint(err, "`outbox init` proposes a mapping");
}

static bool check_writes(const struct column *columns[ROLE_COUNT], struct error *err)
{
    for (int role = 0; role < ROLE_COUNT; role++)
        for (int other = 0; other < ROLE_COUNT; other++)
            if (role_rules[role].written && columns[role] && other != role &&
                column_reads(columns[other], columns[role])) {
                error_set(err, ERROR_USAGE, "columns.%s and columns.%s are both \"%s\"",
                          role_rules[role].name, role_rules[other].name, columns[role]->name);
                return error_hint(err, "the publisher writes columns.%s, so it needs a column to itself",
                                  role_rules[role].name);
            }
    return true;
}

static bool check_forms(const struct column_settings *settings, const struct column *columns[ROLE_COUNT],
                        struct error *err)
{
    const struct column *headers = columns[ROLE_HEADERS];
    const struct column *key = columns[ROLE_KEY];

    if (headers && column_is_list(headers) && headers->parts->len != 2) {
        error_set(err, ERROR_USAGE, "columns.headers lists %u columns", headers->parts->len);
        return error_hint(err, "list two: the array of names, and then that of values");
    }
    if (settings->key_format == KEY_FORMAT_BYTES && !(key && key->kind == COLUMN_BYTES)) {
        error_set(err, ERROR_USAGE, "columns.key_format is \"bytes\", and columns.key is no bytea column");
        return error_hint(err, "leave columns.key_format out; any other key is sent as its text");
    }
    return true;
}

bool roles_assign(const struct table *table, const struct column_settings *settings,
                  const struct column *columns[ROLE_COUNT], struct error *err)
{
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const char *text = G_STRUCT_MEMBER(const char *, settings, role_rules[role].offset);

        columns[role] = NULL;
        if (text && !assign(table, role, text, &columns[role], err))
            return false;
    }
    return check_forms(settings, columns, err) && check_writes(columns, err);
}

bool roles_are_classic(const struct table *table, struct error *err)
{
    static const struct {
        const char *name;
        unsigned kinds;
        bool added;
    } classic[] = {
        {"id", COLUMN_UUID | COLUMN_TEXT | COLUMN_INTEGER, false},
        {"event_type", COLUMN_TEXT, false},
        {"topic", COLUMN_TEXT, false},
        {"payload", COLUMN_JSONB | COLUMN_JSON, false},
        {"headers", COLUMN_JSONB | COLUMN_JSON, false},
        {"status", COLUMN_INTEGER, false},
        {"created_at", COLUMN_TIME, false},
        {"processed_at", COLUMN_TIME, false},
        {"retry_count", COLUMN_INTEGER, false},
        {"error_message", COLUMN_TEXT, false},
        {"locked_by", COLUMN_TEXT, false},
        {"locked_until", COLUMN_TIME, false},
        {"partition_key", COLUMN_INTEGER, false},
        {"message_key", COLUMN_TEXT, true},
        {"payload_bytes", COLUMN_BYTES, true},
        {"deliver_at", COLUMN_TIME, true},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(classic); i++) {
        const struct column *column = table_column(table, classic[i].name);

        if (column ? column->kind & classic[i].kinds : classic[i].added)
            continue;
        error_set(err, ERROR_USAGE, "table %s is not a classic outbox table: its column \"%s\" is %s",
                  table->shown, classic[i].name, column ? column->type : "missing");
        return error_hint(err, "map its columns in the group `columns`; `outbox init` proposes how");
    }
    return true;
}

bool roles_are_set(const struct column_settings *settings)
{
    static const struct column_settings none;

    return memcmp(settings, &none, sizeof none) != 0;
}
