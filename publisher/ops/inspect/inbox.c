#include "ops/inspect/inbox.h"

#include "store/operator/inbox.h"
#include "store/operator/selection.h"

enum {
    MOST_OF_ONE_EVENT = 1000
};

static bool check_filter(const struct filter *filter, struct error *err)
{
    static const char *const statuses[] = {"accepted", "conflict", "recorded", NULL};

    if (filter->status && !g_strv_contains(statuses, filter->status)) {
        error_set(err, ERROR_USAGE, "the inbox has no status \"%s\"", filter->status);
        return error_hint(err, "a message there is accepted, conflict or recorded");
    }
    if (filter->key || filter->destination || filter->error)
        return error_set(err, ERROR_USAGE, "--key, --destination and --error do not apply to the inbox");
    return true;
}

/* Each id as it was typed, and without the spaces around it. */
static GStrv both_spellings(const char *const *ids)
{
    g_autoptr(GStrvBuilder) both = g_strv_builder_new();

    for (; ids && *ids; ids++) {
        g_autofree char *trimmed = filter_trim(*ids);

        g_strv_builder_add_many(both, *ids, trimmed, NULL);
    }
    return g_strv_builder_end(both);
}

json_t *ops_inbox_list(struct db *db, const struct settings *settings, const struct filter *filter,
                       const char *after, int limit, struct error *err)
{
    struct cursor cursor = {.order = ORDER_RECEIVED};
    g_autofree char *since = NULL;
    g_autofree char *until = NULL;

    if (!check_filter(filter, err) || !filter_parse_period(filter, &since, &until, err) ||
        !cursor_read(&cursor, settings, after, err))
        return NULL;

    g_autofree char *event_type = filter->event_type ? selection_regex_of_glob(filter->event_type) : NULL;
    g_auto(GStrv) ids = both_spellings(filter->ids);
    const struct inbox_search search = {
        .ids = (const char *const *)ids,
        .status = filter->status,
        .event_type_regex = event_type,
        .correlation_id = filter->correlation_id,
        .since = since,
        .until = until,
        .consumer = filter->consumer,
    };
    json_t *page = cursor.is_foreign ? json_pack("{s:b, s:[]}", "installed", true, "messages")
                                     : inbox_read(db, &search, &cursor, limit, err);

    return page ? cursor_end_page(page, &cursor, settings) : NULL;
}

bool ops_inbox_require(const json_t *page, struct error *err)
{
    if (json_is_true(json_object_get(page, "installed")))
        return true;
    error_set(err, ERROR_FAILED, "this database has no inbox");
    return error_hint(err, "point database.url at the consumer's database, or run `outbox migrate --inbox`");
}

json_t *ops_inbox_find(const char *url, const char *id, struct error *err)
{
    g_autofree char *own_url = g_strdup(url);
    const struct database_settings settings = {.url = own_url};
    const char *const ids[] = {id, NULL};
    struct db *db = db_new(&settings, "trace", DB_PLANS_INDEXED);
    json_t *found = inbox_read(db, &(struct inbox_search){.ids = ids},
                               &(struct cursor){.order = ORDER_RECEIVED}, MOST_OF_ONE_EVENT, err);

    db_free(db);
    return found;
}
