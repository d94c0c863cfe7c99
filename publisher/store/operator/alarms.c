#include "store/operator/alarms.h"

#include "store/query.h"

bool store_alarm_read(struct db *db, const char *name, struct alarm_state *state, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_text(&params, "alarm", name);
    g_autoptr(pg_result) result = db_query(db, "alarms/read", &params, err);
    if (!result)
        return false;
    if (result_rows(result) == 0)
        return error_set(err, ERROR_FAILED, "the table of alarms has no row for %s", name);
    *state = (struct alarm_state){
        .firing = result_bool(result, 0, 0),
        .revision = result_int(result, 0, 1),
        .told_ago_ms = result_int(result, 0, 2),
        .has_news = result_bool(result, 0, 3),
        .first_news_ago_ms = result_int(result, 0, 4),
        .last_news_ago_ms = result_int(result, 0, 5),
        .has_unsent = result_bool(result, 0, 6),
    };
    return true;
}

static bool execute_on(struct db *db, const char *statement, const char *name, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_text(&params, "alarm", name);
    return db_execute(db, statement, &params, err);
}

bool store_alarm_note(struct db *db, const char *name, struct error *err)
{
    return execute_on(db, "alarms/note", name, err);
}

bool store_alarm_forget(struct db *db, const char *name, struct error *err)
{
    return execute_on(db, "alarms/forget", name, err);
}

bool store_alarm_tell(struct db *db, const char *name, const struct alarm_turn *turn, bool *won,
                      struct error *err)
{
    g_auto(db_params) params = {0};

    bind_text(&params, "alarm", name);
    bind_int(&params, "revision", turn->revision);
    bind_bool(&params, "firing", turn->firing);
    bind_text(&params, "message", turn->message);
    g_autoptr(pg_result) result = db_query(db, "alarms/tell", &params, err);
    *won = result && result_rows(result) > 0;
    return result != NULL;
}

bool store_alarm_take(struct db *db, const char *name, int64_t hold_ms, char **message, int64_t *revision,
                      struct error *err)
{
    g_auto(db_params) params = {0};

    bind_text(&params, "alarm", name);
    bind_int(&params, "hold_ms", hold_ms);
    g_autoptr(pg_result) result = db_query(db, "alarms/take", &params, err);
    *message = NULL;
    if (result && result_rows(result) > 0) {
        *message = g_strdup(result_text(result, 0, 0));
        *revision = result_int(result, 0, 1);
    }
    return result != NULL;
}

bool store_alarm_sent(struct db *db, const char *name, int64_t revision, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_text(&params, "alarm", name);
    bind_int(&params, "revision", revision);
    return db_execute(db, "alarms/sent", &params, err);
}
