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

json_t *ops_inbox_list(struct db *db, const struct filter *filter, const char *after G_GNUC_UNUSED, int limit,
                       struct error *err)
{
    g_autofree char *since = NULL;
    g_autofree char *until = NULL;

    if (!check_filter(filter, err) || !filter_parse_period(filter, &since, &until, err))
        return NULL;

    g_autofree char *event_type = filter->event_type ? selection_regex_of_glob(filter->event_type) : NULL;
    const struct inbox_search search = {
        .ids = filter->ids,
        .status = filter->status,
        .event_type_regex = event_type,
        .correlation_id = filter->correlation_id,
        .since = since,
        .until = until,
    };
    return inbox_read(db, &search, limit, err);
}

json_t *ops_inbox_find(const char *url, const char *id, struct error *err)
{
    g_autofree char *own_url = g_strdup(url);
    const struct database_settings settings = {.url = own_url};
    const char *const ids[] = {id, NULL};
    struct db *db = db_new(&settings, "trace", DB_PLANS_INDEXED);
    json_t *found = inbox_read(db, &(struct inbox_search){.ids = ids}, MOST_OF_ONE_EVENT, err);

    db_free(db);
    return found;
}
