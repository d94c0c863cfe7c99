#include "store/marked/patience.h"

#include "store/query.h"

enum {
    MAX_PASSES = 20,
    MAX_DOUBLINGS = 8,
};

bool patience_pause(int pass, struct error *err)
{
    if (pass < MAX_PASSES) {
        g_usleep((gulong)1000 << MIN(pass, MAX_DOUBLINGS));
        return true;
    }
    error_set(err, ERROR_FAILED, "rows that are being published stay locked, or refuse to be changed");
    return error_hint(err,
                      "look in pg_stat_activity for a transaction that has locked rows of the outbox table; "
                      "`outbox check` finds a trigger that undoes the publisher's writes");
}

bool patience_execute(struct db *db, const char *statement, db_params *params, struct error *err)
{
    for (int pass = 0;; pass++) {
        g_autoptr(pg_result) left = db_query(db, statement, params, err);

        if (!left || result_int(left, 0, 0) == 0)
            return left != NULL;
        if (!patience_pause(pass, err))
            return false;
    }
}
