#include "store/leases.h"

#include "relay/route.h"
#include "store/query.h"

#include <sys/random.h>

int64_t leases_random_id(void)
{
    uint64_t bits;

    if (getentropy(&bits, sizeof bits) != 0)
        g_error("the system gives no random numbers");
    return (int64_t)(bits >> 2);
}

bool leases_heartbeat(struct db *db, const struct settings *settings, const struct heartbeat *heartbeat,
                      struct table_facts *facts, struct error *err)
{
    const struct publisher_settings *publisher = &settings->publisher;
    g_auto(db_params) params = {0};
    char rate[G_ASCII_DTOSTR_BUF_SIZE];

    GString *tokens = bind_int_array(&params, "tokens");

    for (guint i = 0; i < heartbeat->leases->len; i++)
        array_add_int(tokens, g_array_index(heartbeat->leases, struct lease, i).token);
    bind_int(&params, "instance", heartbeat->instance);
    bind_int(&params, "lease_ms", publisher->lease_ms);
    bind_text(&params, "name", publisher->name);
    bind_text(&params, "version", OUTBOX_VERSION);
    bind_int(&params, "workers", publisher->workers);
    bind_text(&params, "delivery",
              publisher->delivery == DELIVERY_EXACTLY_ONCE ? "exactly-once" : "at-least-once");
    bind_bool(&params, "distributed", publisher->distributed);
    bind_bool(&params, "leases_events", relay_leases_events(settings));
    bind_bool(&params, "leases_batches", !settings_stamp_rows(settings));
    bind_int(&params, "published", (int64_t)heartbeat->published);
    bind_text(&params, "rate", g_ascii_formatd(rate, sizeof rate, "%.1f", heartbeat->rate));
    bind_text(&params, "rates", heartbeat->rates);
    bind_text(&params, "trouble", heartbeat->trouble);
    bind_int(&params, "routes", route_full_fingerprint(settings));
    bind_bool(&params, "stopped", heartbeat->stopped);
    g_autoptr(pg_result) result = db_query(db, "leases/heartbeat", &params, err);

    if (!result)
        return false;
    if (result_rows(result) == 0)
        return error_set(err, ERROR_FAILED, "the outbox's schema table is empty");
    facts->same_origin = result_bool(result, 0, 0);
    facts->partitions = (int)result_int(result, 0, 1);
    g_strlcpy(facts->deployment, result_text(result, 0, 2), sizeof facts->deployment);
    return true;
}

static void take_finding(struct survey *survey, int64_t instance, const pg_result *result, int row)
{
    int64_t number = result_int(result, row, 1);
    bool flag = result_bool(result, row, 2);

    if (g_str_equal(result_text(result, row, 0), "instance")) {
        if (number == instance)
            survey->self = (int)survey->distributed->len;
        g_array_append_val(survey->distributed, flag);
    } else if (g_str_equal(result_text(result, row, 0), "lease")) {
        g_array_append_vals(survey->claims, &(struct claim){.lease.token = number, .has_changes = flag}, 1);
    } else {
        survey->leased = (int)number;
        survey->has_dead_owner = flag;
    }
}

bool leases_survey(struct db *db, int64_t instance, struct survey *survey, struct error *err)
{
    g_auto(db_params) params = {0};

    *survey = (struct survey){
        .distributed = g_array_new(FALSE, FALSE, sizeof(bool)),
        .self = -1,
        .claims = g_array_new(FALSE, FALSE, sizeof(struct claim)),
    };
    bind_int(&params, "instance", instance);
    g_autoptr(pg_result) result = db_query(db, "leases/survey", &params, err);

    for (int i = 0; i < result_rows(result); i++)
        take_finding(survey, instance, result, i);
    return result != NULL;
}

void survey_clear(struct survey *survey)
{
    g_array_unref(survey->distributed);
    g_array_unref(survey->claims);
}

bool leases_acquire(struct db *db, int64_t instance, int count, const GArray *held, GArray *taken,
                    struct error *err)
{
    g_auto(db_params) params = {0};

    bind_int(&params, "instance", instance);
    bind_int(&params, "count", count);
    GString *partitions = bind_int_array(&params, "held");
    for (guint i = 0; i < held->len; i++)
        array_add_int(partitions, g_array_index(held, struct lease, i).partition);
    bind_int(&params, "first_token", leases_random_id());
    g_autoptr(pg_result) result = db_query(db, "leases/acquire", &params, err);

    for (int i = 0; i < result_rows(result); i++) {
        struct lease lease = {.partition = (int)result_int(result, i, 0), .token = result_int(result, i, 1)};

        g_array_append_val(taken, lease);
    }
    return result != NULL;
}

bool leases_leave(struct db *db, int64_t instance, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_int(&params, "instance", instance);
    return db_execute(db, "leases/leave", &params, err);
}

bool leases_recover(struct db *db, bool *had_to, struct error *err)
{
    g_autoptr(pg_result) result = db_query(db, "leases/recover", NULL, err);

    *had_to = result && result_bool(result, 0, 0);
    return result != NULL;
}

static struct look *look_at(const GPtrArray *looks, int64_t place)
{
    g_assert(place >= 0 && place < looks->len);
    return looks->pdata[place];
}

static void take_holder(const GPtrArray *looks, const pg_result *result, int row)
{
    struct holder holder = {.is_prepared = result_bool(result, row, 3), .id = result_int(result, row, 4)};

    g_strlcpy(holder.name, result_text(result, row, 2), sizeof holder.name);
    for (char *places = (char *)result_text(result, row, 5); *places;)
        g_array_append_val(look_at(looks, g_ascii_strtoll(places, &places, 10) - 1)->holders, holder);
}

bool leases_look(const GPtrArray *looks, struct error *err)
{
    g_auto(db_params) params = {0};
    g_autoptr(GPtrArray) dbs = g_ptr_array_new();
    GString *settled = bind_int_array(&params, "settled");

    for (guint i = 0; i < looks->len; i++) {
        g_ptr_array_add(dbs, look_at(looks, i)->db);
        array_add_int(settled, look_at(looks, i)->settled);
    }
    g_autoptr(pg_result) result = db_query_all(dbs, "leases/look", &params, err);

    if (!result)
        return false;
    char *numbers = (char *)result_text(result, 0, 0);

    for (guint i = 0; i < looks->len; i++) {
        look_at(looks, i)->last_number = g_ascii_strtoll(numbers, &numbers, 10);
        look_at(looks, i)->era = result_int(result, 0, 1);
        g_array_set_size(look_at(looks, i)->holders, 0);
    }
    for (int row = 0; row < result_rows(result) && result_text(result, row, 2); row++)
        take_holder(looks, result, row);
    return true;
}

bool leases_hold(struct db *db, struct error *err)
{
    return db_layout(db, err) && db_begin(db, err) && db_run_script(db, "{include:leases/hold}", err);
}

bool leases_let_go(struct db *db, bool succeeded, struct error *err)
{
    if (succeeded)
        return db_commit(db, err);
    db_rollback(db);
    return false;
}
