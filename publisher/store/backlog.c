#include "store/backlog.h"

#include "store/query.h"

bool backlog_read(struct db *db, struct backlog *backlog, struct error *err)
{
    g_autoptr(pg_result) result = db_query(db, "ops/remaining", NULL, err);

    if (!result)
        return false;
    backlog->has_ready = !result_is_null(result, 0, 0);
    backlog->has_waiting = !result_is_null(result, 0, 1);
    backlog->progress = result_int(result, 0, 0) * 31 + result_int(result, 0, 1);
    g_strlcpy(backlog->waiting_cause, result_bytes(result, 0, 2), sizeof backlog->waiting_cause);
    g_strlcpy(backlog->failure, result_bytes(result, 0, 3), sizeof backlog->failure);
    backlog->paused = result_bool(result, 0, 4);
    return true;
}
