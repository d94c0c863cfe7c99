#include "store/operator/reports.h"

#include "store/operator/deliveries.h"
#include "store/operator/rows.h"

/* How much of the new events the status reads. With their headers, no two need be alike. */
enum {
    NEW_EVENTS = 16000,
    NEW_EVENTS_WITH_HEADERS = 2000,
    SAMPLED_HEADER_CHARACTERS = 16000,
};

static bool attach(json_t *status, const char *member, struct db *db, const char *statement,
                   struct error *err)
{
    json_t *rows = rows_query(db, statement, NULL, err);

    return rows && json_object_set_new(status, member, rows) == 0;
}

json_t *report_status(struct db *db, const struct settings *settings, struct error *err)
{
    g_auto(db_params) params = {0};

    deliveries_bind(&params, settings, SAMPLED_HEADER_CHARACTERS);
    bind_int(&params, "sample", routes_read_headers(settings) ? NEW_EVENTS_WITH_HEADERS : NEW_EVENTS);
    json_auto_t *queues = rows_query(db, "ops/queues", &params, err);
    json_t *status = json_array_get(queues, 0);

    if (!queues || !attach(status, "pauses", db, "ops/pauses", err) ||
        !attach(status, "instances", db, "ops/instances", err) ||
        !attach(status, "open_transactions", db, "ops/open_transactions", err))
        return NULL;
    return json_incref(status);
}

json_t *report_pauses(struct db *db, struct error *err)
{
    return rows_query(db, "ops/pauses", NULL, err);
}

json_t *report_failures(struct db *db, struct error *err)
{
    return rows_query(db, "ops/failures", NULL, err);
}

json_t *report_content(struct db *db, const char *id, int max_bytes, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_int(&params, "max_bytes", max_bytes);
    return rows_of_ids(db, "ops/content", &params, (const char *const[]){id, NULL}, err);
}

json_t *report_whole_error(struct db *db, const char *id, struct error *err)
{
    return rows_of_ids(db, "ops/whole_error", NULL, (const char *const[]){id, NULL}, err);
}

json_t *report_unknown_ids(struct db *db, const char *const *ids, struct error *err)
{
    g_auto(GStrv) meant = rows_trim_ids(db, ids, err);

    return meant ? rows_of_ids(db, "ops/unknown_ids", NULL, (const char *const *)meant, err) : NULL;
}
