#include "store/operator/sessions.h"

#include "store/query.h"

bool store_session_end(struct db *db, const char *session, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_text(&params, "session", session);
    return db_execute(db, "sessions/end", &params, err);
}

bool store_session_has_ended(struct db *db, const char *session, bool *has_ended, struct error *err)
{
    g_auto(db_params) params = {0};
    int64_t count = 0;

    bind_text(&params, "session", session);
    bool is_read = db_count(db, "sessions/has_ended", &params, &count, err);
    *has_ended = count > 0;
    return is_read;
}
