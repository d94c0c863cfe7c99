#include "admin/errand.h"

#include "base/clock.h"
#include "base/thread.h"
#include "ops/several.h"

enum {
    AT_ONCE_MS = 1000
};

/* The errand's part in one database. */
struct leg {
    const struct errand *errand;
    struct pool *pool;
    pthread_t thread;

    json_t *reports;
    int successes;
    struct error failure; /* the last */
};

static bool should_repeat(const struct error *err, int64_t began_ms)
{
    return err->kind == ERROR_UNAVAILABLE && clock_ms() - began_ms < AT_ONCE_MS;
}

static GPtrArray *list(struct leg *leg, const struct settings *entry, struct error *err)
{
    g_autoptr(pool_loan) loan = pool_borrow(leg->pool, leg->errand->timeout_ms, err);
    int64_t began_ms = clock_ms();
    GPtrArray *outboxes = loan ? loan_list(loan, entry, leg->errand->glob, SCHEMAS_WITH_TABLE, err) : NULL;

    if (!outboxes && loan && should_repeat(err, began_ms))
        outboxes = loan_list(loan, entry, leg->errand->glob, SCHEMAS_WITH_TABLE, err);
    return outboxes;
}

static json_t *work_on(struct leg *leg, const struct settings *outbox, struct error *err)
{
    const struct errand *errand = leg->errand;
    g_autoptr(pool_loan) loan = pool_borrow(leg->pool, errand->timeout_ms, err);
    int64_t began_ms = clock_ms();

    if (!loan)
        return NULL;
    if (errand->is_change)
        loan_close(loan);
    json_t *result = errand->work(loan_db(loan, outbox), outbox, errand->context, err);

    if (!result && !errand->is_change && should_repeat(err, began_ms))
        result = errand->work(loan_db(loan, outbox), outbox, errand->context, err);
    return result;
}

static bool is_away(const struct leg *leg)
{
    return leg->failure.kind == ERROR_UNAVAILABLE;
}

static bool is_done(const struct leg *leg)
{
    return leg->errand->is_one_enough && leg->successes > 0;
}

static void visit(struct leg *leg, const struct settings *outbox)
{
    struct error err = leg->failure;
    json_auto_t *result = is_away(leg) ? NULL : work_on(leg, outbox, &err);

    if (result)
        leg->successes++;
    else
        leg->failure = err;
    if (!json_is_null(result))
        several_add(leg->reports, outbox->name, result, &err);
}

static void walk(void *argument)
{
    struct leg *leg = argument;
    const GPtrArray *entries = pool_entries(leg->pool);

    for (guint i = 0; i < entries->len && !is_done(leg); i++) {
        const struct settings *entry = entries->pdata[i];
        struct error err = leg->failure;

        if (!outboxes_may_match(entry, leg->errand->glob))
            continue;
        g_autoptr(GPtrArray) outboxes = is_away(leg) ? NULL : list(leg, entry, &err);

        if (!outboxes) {
            leg->failure = err;
            several_add(leg->reports, entry->name, NULL, &err);
        }
        for (guint j = 0; outboxes && j < outboxes->len && !is_done(leg); j++)
            visit(leg, outboxes->pdata[j]);
    }
}

json_t *errand_run(const struct errand *errand, const GPtrArray *pools, struct error *err)
{
    struct leg *legs = g_new0(struct leg, pools->len);
    json_t *reports = json_array();
    int successes = 0;

    for (guint i = pools->len; i-- > 0;) {
        legs[i] = (struct leg){errand, pools->pdata[i], .reports = json_array()};
        if (i > 0)
            legs[i].thread = thread_start("admin", walk, &legs[i]);
        else
            walk(&legs[i]);
    }
    err->kind = ERROR_NONE;
    for (guint i = 0; i < pools->len; i++) {
        if (i > 0)
            pthread_join(legs[i].thread, NULL);
        json_array_extend(reports, legs[i].reports);
        json_decref(legs[i].reports);
        successes += legs[i].successes;
        if (err->kind == ERROR_NONE)
            *err = legs[i].failure;
    }
    g_free(legs);
    if (successes > 0)
        err->kind = ERROR_NONE;
    else if (err->kind == ERROR_NONE && errand->glob)
        outboxes_none_match(errand->glob, err);
    return reports;
}
