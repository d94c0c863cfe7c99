#include "instance/keeper.h"

#include "base/clock.h"
#include "base/thread.h"
#include "instance/member.h"
#include "instance/setback.h"
#include "instance/staffing.h"
#include "store/outboxes.h"

enum {
    TABLES_A_LOOK = 100 /* each takes a lock, and the server's room for those is limited */
};

struct keeper {
    struct desk *desk;
    struct db *host;
    GPtrArray *members;
    int64_t poll_interval_ms;
    int64_t look_ms;
    struct chore chore;
    int64_t chore_ms;
};

/* Brings the next look as far forward as these members want it. */
static void look_at(struct keeper *keeper, guint first, guint end)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    g_autoptr(GPtrArray) looks = g_ptr_array_new();
    struct error err;

    for (guint i = first; i < end; i++) {
        struct look *look = member_prepare_look(keeper->members->pdata[i]);

        if (look) {
            g_ptr_array_add(members, keeper->members->pdata[i]);
            g_ptr_array_add(looks, look);
        }
    }
    bool has_failed = looks->len > 0 && !leases_look(looks, &err);
    int64_t now_ms = clock_ms();

    for (guint i = 0; i < members->len; i++) {
        if (has_failed) {
            member_look_alone(members->pdata[i]);
            continue;
        }
        int64_t wanted_ms = now_ms + member_take_look(members->pdata[i]);

        keeper->look_ms = MIN(keeper->look_ms, wanted_ms);
    }
}

static void look_if_due(struct keeper *keeper)
{
    if (clock_ms() < keeper->look_ms)
        return;
    keeper->look_ms = INT64_MAX;
    for (guint first = 0; first < keeper->members->len; first += TABLES_A_LOOK)
        look_at(keeper, first, MIN(first + TABLES_A_LOOK, keeper->members->len));
    if (keeper->look_ms == INT64_MAX)
        keeper->look_ms = clock_ms() + keeper->poll_interval_ms;
}

/* Only one member tests its conditions in a round, so that no heartbeat waits for many. Returns
 * when the next round is due. */
static int64_t take_round(struct keeper *keeper)
{
    int64_t next_ms = clock_ms() + STAFFING_REVIEW_MS;
    bool may_watch = true;

    for (guint i = 0; i < keeper->members->len;) {
        look_if_due(keeper);
        int64_t due_ms = member_turn(keeper->members->pdata[i], &may_watch);

        desk_check_in(keeper->desk);
        next_ms = MIN(next_ms, due_ms);
        if (member_has_left(keeper->members->pdata[i]))
            g_ptr_array_remove_index(keeper->members, i);
        else
            i++;
    }
    return keeper->members->len > 0 ? MIN(next_ms, keeper->look_ms) : next_ms;
}

static void keep(void *argument)
{
    struct keeper *keeper = argument;

    for (;;) {
        if (clock_ms() >= keeper->chore_ms && !keeper->desk->is_closed)
            keeper->chore_ms = keeper->chore.run(keeper->chore.context, keeper->host);
        for (struct outbox *outbox; (outbox = desk_take(keeper->desk));)
            g_ptr_array_add(keeper->members, member_new(outbox, keeper->host));
        int64_t next_ms = take_round(keeper);

        if (keeper->members->len == 0 && desk_is_done(keeper->desk))
            break;
        desk_sleep(keeper->desk, next_ms);
    }
    g_ptr_array_unref(keeper->members);
    db_free(keeper->host);
    g_free(keeper);
}

pthread_t keeper_start(struct desk *desk, const GPtrArray *entries, struct chore chore)
{
    struct keeper *keeper = g_new(struct keeper, 1);

    *keeper = (struct keeper){
        .desk = desk,
        .host = outboxes_connect(entries, "keeper", SETBACK_LOCK_MS),
        .members = g_ptr_array_new_with_free_func((GDestroyNotify)member_free),
        .poll_interval_ms = ((const struct settings *)entries->pdata[0])->publisher.poll_interval_ms,
        .chore = chore,
    };
    return thread_start("keeper", keep, keeper);
}
