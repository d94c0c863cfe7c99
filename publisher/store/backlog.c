#include "store/backlog.h"

#include "store/query.h"

bool backlog_read(struct db *db, struct backlog *backlog, struct error *err)
{
    g_autoptr(PGresult) result = db_query(db, "pipeline/remaining", NULL, err);

    if (!result)
        return false;
    backlog->has_ready = !PQgetisnull(result, 0, 0);
    backlog->has_waiting = !PQgetisnull(result, 0, 1);
    backlog->progress = result_int(result, 0, 0) * 31 + result_int(result, 0, 1);
    g_strlcpy(backlog->waiting_cause, PQgetvalue(result, 0, 2), sizeof backlog->waiting_cause);
    g_strlcpy(backlog->failure, PQgetvalue(result, 0, 3), sizeof backlog->failure);
    backlog->paused = result_bool(result, 0, 4);
    return true;
}
