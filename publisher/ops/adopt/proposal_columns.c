/* Guesses which column plays each role, and says what becomes of the others. */
#include "ops/adopt/study.h"

#include "ops/adopt/vocabulary.h"

static GPtrArray *candidates(const struct study *study, enum role role)
{
    const struct table *table = study->table;
    const char *known = study->relay->settings[role];
    GPtrArray *found = vocabulary_columns(table, role);
    bool has_none = !found->len;

    for (unsigned i = 0; has_none && i < table->columns->len; i++) {
        struct column *column = table->columns->pdata[i];

        if (role == ROLE_ID ? column->unique && !column->nullable : g_strcmp0(column->name, known) == 0)
            g_ptr_array_add(found, column);
    }
    return found;
}

const struct column *guess_column(struct study *study, enum role role, bool *asked)
{
    const char *name = role_rules[role].name;
    g_autoptr(GPtrArray) found = candidates(study, role);
    g_autoptr(GString) names = g_string_new(NULL);

    for (unsigned i = 0; i < found->len; i++) {
        study_list(names, ((struct column *)found->pdata[i])->name);
        if (found->len > 1 && role_rules[role].written)
            g_hash_table_add(study->covered, found->pdata[i]);
    }
    if (found->len > 1) {
        *asked = true;
        study_ask(study, name, NULL,
                  study_text("It could be any of: %s. Name one below; the others are not read.", names->str));
    }
    if (found->len != 1)
        return NULL;

    const struct column *column = found->pdata[0];
    g_autofree char *objection = role_objection(role, column);
    if (objection)
        study_propose(study, NULL, NULL,
                      study_text("%s cannot serve as %s: %s.", column->name, name, objection));
    return objection ? NULL : column;
}

static void explain_absence(struct study *study, enum role role)
{
    static const char *const notes[ROLE_COUNT] = {
        [ROLE_ID] =
            "No column is plainly the id. Name the columns of a unique key below; they must be NOT NULL.",
        [ROLE_PAYLOAD] = "No column is plainly the payload. Name it below.",
        [ROLE_EVENT_TYPE] =
            "No column is plainly the event's type, so routes match its topic, or else the table's name.",
        [ROLE_TOPIC] =
            "No column names a topic, so an event goes where its route or kafka.default_topic says.",
        [ROLE_KEY] = "No column is plainly a key. Without one, events arrive in no particular order.",
    };

    if (role == ROLE_ID || role == ROLE_PAYLOAD)
        study_ask(study, role_rules[role].name, NULL, notes[role]);
    else if (notes[role])
        study_propose(study, role_rules[role].name, NULL, notes[role]);
}

/* Sets `*doubt` to a question if the payload seems to be in another column. */
static bool test_payload(const struct study *study, const struct column *column, const char **doubt,
                         struct error *err)
{
    struct tally filled = {0};

    if (!sample_tally(&study->sample, "filled", column, NULL, &filled, err))
        return false;
    for (unsigned i = 0; filled.rows && !filled.matches && !*doubt && i < study->table->columns->len; i++) {
        const struct column *other = study->table->columns->pdata[i];

        if (other != column && (vocabulary_suggests(other, ROLE_PAYLOAD) || other->kind == COLUMN_BYTES))
            *doubt = study_text("%s is NULL in every row. Is the payload in %s? Name its column below.",
                                column->name, other->name);
    }
    return true;
}

/* Sets `*doubt` to a question if the rows hold something else than headers. */
static bool test_headers(const struct study *study, const struct column *column, const char **doubt,
                         struct error *err)
{
    struct tally others = {0};

    if (!sample_tally(&study->sample, "not_json", column, NULL, &others, err))
        return false;
    if (others.matches)
        *doubt = study_text("%s is no JSON object or array in %" G_GINT64_FORMAT
                            " rows, and such an event fails. Give the setting below to use it all the "
                            "same, or delete this comment to send no headers.",
                            column->name, others.matches);
    return true;
}

/* Covers the columns, and returns them as a setting lists them; NULL if there are none. */
static const char *listed(struct study *study, const GPtrArray *columns)
{
    g_autoptr(GString) list = g_string_new(NULL);

    for (unsigned i = 0; i < columns->len; i++) {
        study_list(list, study_spelt(((struct column *)columns->pdata[i])->name));
        g_hash_table_add(study->covered, columns->pdata[i]);
    }
    return list->len ? g_intern_string(list->str) : NULL;
}

static bool can_be_id(const GPtrArray *key)
{
    for (unsigned i = 0; i < key->len; i++) {
        const struct column *column = key->pdata[i];

        if (column->nullable || !(column->kind & role_rules[ROLE_ID].kinds))
            return false;
    }
    return true;
}

/* A setting for a role that no whole column plays alone: several columns, or a member of one. Or NULL. */
static const char *guess_compound(struct study *study, enum role role)
{
    const GPtrArray *keys = study->table->unique_keys;

    for (unsigned i = 0; role == ROLE_ID && i < keys->len; i++)
        if (can_be_id(keys->pdata[i]))
            return listed(study, keys->pdata[i]);
    if (role == ROLE_HEADERS) {
        g_autoptr(GPtrArray) arrays = vocabulary_header_arrays(study->table);

        return listed(study, arrays);
    }
    return role == ROLE_KEY ? study->relay->key_member : NULL;
}

static bool propose_column(struct study *study, enum role role, const struct column *column,
                           struct error *err)
{
    const char *doubt = NULL;

    if ((role == ROLE_PAYLOAD && !test_payload(study, column, &doubt, err)) ||
        (role == ROLE_HEADERS && !test_headers(study, column, &doubt, err)))
        return false;
    g_hash_table_add(study->covered, (void *)column);
    if (doubt)
        study_ask(study, role_rules[role].name, study_spelt(column->name), doubt);
    else
        study_propose(study, role_rules[role].name, study_spelt(column->name), NULL);
    if (role == ROLE_KEY && column->kind == COLUMN_BYTES)
        study_propose(study, "key_format", "bytes",
                      "The key goes out byte for byte, also if it is not text.");
    return true;
}

static bool propose_role(struct study *study, enum role role, struct error *err)
{
    bool asked = false;
    const struct column *column = study->columns[role] = guess_column(study, role, &asked);

    if (column || asked)
        return asked || propose_column(study, role, column, err);

    const char *compound = guess_compound(study, role);
    if (compound)
        study_propose(study, role_rules[role].name, compound, NULL);
    else
        explain_absence(study, role);
    return true;
}

bool propose_roles(struct study *study, enum role first, enum role last, struct error *err)
{
    for (enum role role = first; role <= last; role++)
        if (!propose_role(study, role, err))
            return false;
    return true;
}

static bool is_left_over(const struct study *study, const struct column *column)
{
    bool is_added = study->table->sequence && (g_str_has_prefix(column->name, "outbox_") ||
                                               g_str_has_prefix(column->name, "published_"));

    return !is_added && !g_hash_table_contains(study->covered, column);
}

void propose_header_columns(struct study *study)
{
    g_autoptr(GString) headers = g_string_new(NULL);
    g_autoptr(GString) unused = g_string_new(NULL);

    for (unsigned i = 0; i < study->table->columns->len; i++) {
        const struct column *column = study->table->columns->pdata[i];
        bool is_known = g_strcmp0(column->name, study->relay->header_column) == 0;
        const char *header = is_known ? study->relay->header : vocabulary_header(column->name);

        if (!is_left_over(study, column))
            continue;
        study_list(header ? headers : unused, study_spelt(column->name));
        if (header)
            g_string_append_printf(headers, ":%s", header);
    }
    if (headers->len || unused->len)
        study_propose(
            study, "header_columns", headers->len ? g_intern_string(headers->str) : NULL,
            unused->len ? study_text("These are not sent, unless you list them as headers: %s.", unused->str)
                        : NULL);
}

/* The publisher reads only what is mapped, so no other column can hold a row back. The user must know. */
void ask_about_the_rest(struct study *study)
{
    for (unsigned i = 0; i < study->table->columns->len; i++) {
        const struct column *column = study->table->columns->pdata[i];

        if (is_left_over(study, column) && vocabulary_may_withhold(column))
            study_ask(study, NULL, NULL,
                      study_text("Does %s say that a row is not to be sent, or not yet? The publisher "
                                 "does not read it, and sends such a row like any other. If it does, "
                                 "mark those rows as sent or keep them out of the table%s. Then, or if "
                                 "it does not, delete this comment.",
                                 column->name,
                                 column->kind == COLUMN_TIME
                                     ? ", or name it as deliver_at if a row is to wait for that time"
                                     : ""));
    }
    if (study->relay->question)
        study_ask(study, NULL, NULL, study->relay->question);
}
