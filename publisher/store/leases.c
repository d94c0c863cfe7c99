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

    params_int(&params, heartbeat->instance);
    GString *tokens = params_int_array(&params);
    for (guint i = 0; i < heartbeat->leases->len; i++)
        array_add_int(tokens, g_array_index(heartbeat->leases, struct lease, i).token);
    params_int(&params, publisher->lease_ms);
    params_text(&params, publisher->name);
    params_text(&params, OUTBOX_VERSION);
    params_int(&params, publisher->workers);
    params_text(&params, publisher->delivery == DELIVERY_EXACTLY_ONCE ? "exactly-once" : "at-least-once");
    params_bool(&params, publisher->distributed);
    params_bool(&params, heartbeat->stamps);
    params_int(&params, (int64_t)heartbeat->published);
    params_text(&params, g_ascii_formatd(rate, sizeof rate, "%.1f", heartbeat->rate));
    params_text(&params, heartbeat->trouble);
    params_int(&params, route_full_fingerprint(settings));
    params_bool(&params, heartbeat->stopped);
    g_autoptr(pg_result) result = db_query(db, "pipeline/heartbeat", &params, err);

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

    switch (*result_text(result, row, 0)) {
    case 'i':
        if (number == instance)
            survey->self = (int)survey->distributed->len;
        g_array_append_val(survey->distributed, flag);
        break;
    case 'l':
        g_array_append_vals(survey->leases, &(struct lease){.token = number, .lane_is_due = flag}, 1);
        break;
    case 'n':
        survey->leased = (int)number;
        survey->has_dead_owner = flag;
        break;
    default:
        g_ptr_array_add(survey->pauses, g_strdup(result_text(result, row, 3)));
    }
}

bool leases_survey(struct db *db, int64_t instance, struct survey *survey, struct error *err)
{
    g_auto(db_params) params = {0};

    *survey = (struct survey){
        .distributed = g_array_new(FALSE, FALSE, sizeof(bool)),
        .self = -1,
        .leases = g_array_new(FALSE, FALSE, sizeof(struct lease)),
        .pauses = g_ptr_array_new_with_free_func(g_free),
    };
    params_int(&params, instance);
    g_autoptr(pg_result) result = db_query(db, "pipeline/survey", &params, err);

    for (int i = 0; i < result_rows(result); i++)
        take_finding(survey, instance, result, i);
    return result != NULL;
}

void survey_clear(struct survey *survey)
{
    g_array_unref(survey->distributed);
    g_array_unref(survey->leases);
    g_ptr_array_unref(survey->pauses);
}

bool leases_acquire(struct db *db, int64_t instance, int count, const GArray *held, GArray *taken,
                    struct error *err)
{
    g_auto(db_params) params = {0};

    params_int(&params, instance);
    params_int(&params, count);
    GString *partitions = params_int_array(&params);
    for (guint i = 0; i < held->len; i++)
        array_add_int(partitions, g_array_index(held, struct lease, i).partition);
    params_int(&params, leases_random_id());
    g_autoptr(pg_result) result = db_query(db, "pipeline/acquire", &params, err);

    for (int i = 0; i < result_rows(result); i++) {
        struct lease lease = {.partition = (int)result_int(result, i, 0), .token = result_int(result, i, 1)};

        g_array_append_val(taken, lease);
    }
    return result != NULL;
}

bool leases_leave(struct db *db, int64_t instance, struct error *err)
{
    g_auto(db_params) params = {0};

    params_int(&params, instance);
    return db_execute(db, "pipeline/leave", &params, err);
}

bool leases_recover(struct db *db, bool *had_to, struct error *err)
{
    g_autoptr(pg_result) result = db_query(db, "pipeline/recover", NULL, err);

    *had_to = result && result_bool(result, 0, 0);
    return result != NULL;
}

bool leases_look(struct db *db, struct horizon *horizon, int64_t *last_value, struct error *err)
{
    g_auto(db_params) params = {0};

    params_int(&params, horizon->settled);
    g_autoptr(pg_result) result = db_query(db, "pipeline/look", &params, err);
    if (!result)
        return false;
    g_auto(GStrv) holders = g_strsplit(result_bytes(result, 0, 1), " ", -1);

    *last_value = result_int(result, 0, 0);
    if (horizon->era != result_int(result, 0, 2))
        horizon_reset(horizon);
    horizon->era = result_int(result, 0, 2);
    horizon_observe(horizon, *last_value, (const char *const *)holders);
    return true;
}
