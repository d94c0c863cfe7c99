#include "admin/recorder.h"

#include "base/clock.h"
#include "base/log.h"
#include "ops/members.h"
#include "store/operator/history.h"

#include <math.h>

#define ALL_DESTINATIONS ""

enum {
    BREAK_MS = 90000,    /* looks that are further apart leave a gap in the history */
    STUCK_MS = 25000,    /* between records while events wait and nothing changes */
    QUIET_MS = 1800000,  /* and while there are none */
    REFUSED_MS = 300000, /* between tries of a role that has no right to the history */
};

struct recorder {
    struct ledger *ledger;
    const struct counters *counters;
    json_t *published; /* the counts by destination that are accounted for */
    int64_t accounted_ms;
    int64_t looked_ms;
    int64_t watching_ms; /* since when there has been no break */

    int64_t backlog; /* as last recorded */
    int64_t failed;
    int64_t due_ms; /* when even the same figures are recorded again */
    int64_t refused_ms;
    struct trouble trouble;
};

static json_t *count_published(const struct recorder *recorder)
{
    const struct counters *counters = recorder->counters;
    g_autoptr(GPtrArray) destinations = ledger_list_destinations(recorder->ledger, counters);
    json_t *published = json_object();

    for (guint i = 0; i < destinations->len; i++) {
        const struct destination_counters *each = destinations->pdata[i];

        if (each != counters->others)
            json_object_set_new(published, each->name, json_integer((json_int_t)each->published));
    }
    json_object_set_new(published, ALL_DESTINATIONS, json_integer((json_int_t)counters->published));
    return published;
}

struct recorder *recorder_new(struct ledger *ledger, const struct counters *counters)
{
    struct recorder *recorder = g_new(struct recorder, 1);
    int64_t now_ms = clock_ms();

    *recorder = (struct recorder){ledger, counters, .accounted_ms = now_ms, .looked_ms = now_ms,
                                  .watching_ms = now_ms};
    recorder->published = count_published(recorder);
    return recorder;
}

void recorder_free(struct recorder *recorder)
{
    json_decref(recorder->published);
    g_free(recorder);
}

static void set_figures(json_t *figures, const char *destination, json_int_t published, const json_t *queue)
{
    json_int_t backlog = member_int(queue, "backlog");
    json_int_t failed = member_int(queue, "failed");

    if (published > 0 || backlog > 0 || failed > 0 || g_str_equal(destination, ALL_DESTINATIONS))
        json_object_set_new(figures, destination,
                            json_pack("[I, I, I, I]", published, backlog, failed,
                                      (json_int_t)member_number(queue, "oldest_age_seconds")));
}

/* A destination past the ledger's limit has no count of its own, so this instance takes its share of the
 * rate. */
static json_int_t count_for(const struct recorder *recorder, const json_t *published, const json_t *status,
                            const json_t *destination)
{
    const char *name = member_text(destination, "destination");
    double instances = MAX(1, (double)json_array_size(json_object_get(status, "instances")));
    double seconds = (double)MIN(recorder->looked_ms - recorder->accounted_ms, BREAK_MS) / 1000;

    if (recorder->counters->others && !member_is_set(published, name))
        return llround(member_number(destination, "rate") * seconds / instances);
    return member_int(published, name) - member_int(recorder->published, name);
}

static json_t *gather(const struct recorder *recorder, json_t *published, const json_t *status)
{
    json_t *figures = json_object();
    const char *name;
    json_t *each;
    size_t i;

    json_object_foreach(published, name, each)
    {
        set_figures(figures, name, json_integer_value(each) - member_int(recorder->published, name),
                    *name ? NULL : status);
    }
    json_array_foreach(json_object_get(status, "destinations"), i, each)
    {
        if ((name = member_text(each, "destination")) && *name)
            set_figures(figures, name, count_for(recorder, published, status, each), each);
    }
    return figures;
}

static bool record(struct recorder *recorder, struct db *db, json_t *published, const json_t *status)
{
    static const char doing[] = "keeping the page's history";
    json_auto_t *figures = gather(recorder, published, status);
    int64_t now_ms = recorder->looked_ms;
    const struct history_look look = {figures, MIN(now_ms - recorder->accounted_ms, BREAK_MS),
                                      now_ms - recorder->watching_ms};
    struct error err = {0};

    if (!history_record(db, &look, &err)) {
        if (history_is_refused(&err)) {
            if (!recorder->refused_ms)
                log_info("%s; %s", err.message, err.hint);
            recorder->refused_ms = now_ms;
        } else if (!error_is_locked_out(&err))
            trouble_report(&recorder->trouble, doing, &err);
        return false;
    }
    trouble_clear(&recorder->trouble, doing);
    recorder->backlog = member_int(status, "backlog");
    recorder->failed = member_int(status, "failed");
    recorder->due_ms = now_ms + (recorder->backlog || recorder->failed ? STUCK_MS : QUIET_MS);
    return true;
}

/* An idle outbox costs two writes an hour: a record says since when its writer has watched, so that the quiet
 * minutes before it need none. */
void recorder_note(struct recorder *recorder, struct db *db, const json_t *status)
{
    json_auto_t *published = count_published(recorder);
    int64_t now_ms = clock_ms();

    if (recorder->refused_ms && now_ms - recorder->refused_ms < REFUSED_MS)
        return;
    if (now_ms - recorder->looked_ms > BREAK_MS)
        recorder->watching_ms = recorder->due_ms = now_ms;
    recorder->looked_ms = now_ms;
    bool has_news = !json_equal(published, recorder->published) || now_ms >= recorder->due_ms ||
                    member_int(status, "backlog") != recorder->backlog ||
                    member_int(status, "failed") != recorder->failed;

    if (has_news && !record(recorder, db, published, status))
        return;
    json_decref(recorder->published);
    recorder->published = g_steal_pointer(&published);
    recorder->accounted_ms = now_ms;
}
