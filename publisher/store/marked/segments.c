#include "store/marked/segments.h"

#include "base/embedded.h"
#include "base/log.h"
#include "store/leases.h"
#include "store/query.h"
#include "store/table/layout.h"

#include <string.h>

/* A segment takes inserts for a fifth of the retention, and is freed when its first event is nearly a quarter
 * past it. So its last event has expired by then, and seven segments are enough. */
enum {
    TURN_PERCENT = 20,
    MIN_TURN_MS = 30000,
    OVERDUE_PERCENT = 23,
    MIN_OVERDUE_MS = 46000,

    MAX_SURVIVORS = 200000, /* with more, the segment waits */
    CHUNK_SURVIVORS = 500,
};

struct segment {
    int number;
    bool is_current;
    bool is_empty;
    int64_t first, last; /* of its events' numbers */
    int64_t age_ms;      /* since the first of them was sent or set aside; -1 if none was */
};

static bool survey(struct db *db, struct segment segments[LAYOUT_SEGMENTS], struct error *err)
{
    g_autoptr(pg_result) result = db_query(db, "append_only/segments", NULL, err);

    for (int i = 0; result && i < LAYOUT_SEGMENTS; i++)
        segments[i] = (struct segment){i,
                                       result_bool(result, i, 0),
                                       result_is_null(result, i, 1),
                                       result_int(result, i, 1),
                                       result_int(result, i, 2),
                                       result_is_null(result, i, 3) ? -1 : result_int(result, i, 3)};
    return result != NULL;
}

/* The application comes first: with no segment empty, inserts stay where they are. */
static bool turn(struct db *db, struct segment segments[LAYOUT_SEGMENTS], struct segment *current,
                 struct error *err)
{
    g_auto(db_params) params = {0};

    for (int step = 1; step < LAYOUT_SEGMENTS; step++) {
        const struct segment *next = &segments[(current->number + step) % LAYOUT_SEGMENTS];

        if (!next->is_empty)
            continue;
        current->is_current = false;
        bind_int(&params, "segment", next->number);
        return db_execute(db, "append_only/turn", &params, err);
    }
    return true;
}

/* Locks the segment for a moment, in which it runs the statements `then`. Those take no parameters. */
static bool lock(struct db *db, const char *then, const struct segment *segment, struct error *err)
{
    const char *const names[] = {"{number}", "{first}", "{last}"};
    const int64_t values[] = {segment->number, segment->first, segment->last};
    g_autoptr(GString) text = g_string_append(g_string_new(embedded_text("sql/append_only/lock.sql")), then);

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *value = g_strdup_printf("%" G_GINT64_FORMAT, values[i]);

        g_string_replace(text, names[i], value, 0);
    }
    return db_run_script(db, text->str, err);
}

/* A walk through a segment, from its highest number down, as the newest events are the likeliest to survive.
 */
struct walk {
    int64_t next;
    bool is_through;
    int64_t expired;
    GArray *survivors; /* their numbers */
};

static void take_step(const pg_result *row, void *context)
{
    struct walk *walk = context;

    walk->is_through = result_is_null(row, 0, 0);
    walk->next = result_int(row, 0, 0);
    walk->expired += result_int(row, 0, 1);
    for (struct element number = {0}; result_next_element(row, 2, &number);)
        g_array_append_vals(walk->survivors, &(int64_t){result_decode_int(number.bytes, number.size)}, 1);
}

static bool is_cancelled(const struct segments_plan *plan)
{
    return plan->is_cancelled && *plan->is_cancelled;
}

static bool find_survivors(struct db *db, const struct segments_plan *plan, const struct segment *segment,
                           struct walk *walk, struct error *err)
{
    while (!walk->is_through && walk->survivors->len <= MAX_SURVIVORS && !is_cancelled(plan)) {
        g_auto(db_params) params = {0};

        bind_int(&params, "segment", segment->number);
        bind_int(&params, "last", walk->next);
        bind_int(&params, "retention_ms", plan->retention_ms);
        if (!db_stream(db, "append_only/survivors", &params, take_step, walk, err))
            return false;
    }
    return true;
}

/* Takes the last of the survivors, which are the oldest. */
static bool set_some_aside(struct db *db, GArray *survivors, struct error *err)
{
    guint left = survivors->len - MIN(survivors->len, CHUNK_SURVIVORS);
    g_auto(db_params) params = {0};
    GString *numbers = bind_int_array(&params, "numbers");

    for (guint i = left; i < survivors->len; i++)
        array_add_int(numbers, g_array_index(survivors, int64_t, i));
    g_array_set_size(survivors, left);
    bind_int_array(&params, "tokens");
    bind_bool(&params, "durable", false);
    return leases_let_go(db, leases_hold(db, err) && db_execute(db, "append_only/set_aside", &params, err),
                         err);
}

/* Nothing is lost: a segment is emptied only when each of its rows has expired or was set aside. The walk
 * sees them all, as it begins after the last writer has ended; a row that comes later has a number beyond
 * those surveyed. */
static bool free_segment(struct db *db, const struct segments_plan *plan, const struct segment *segment,
                         int64_t *purged, struct error *err)
{
    g_autoptr(GArray) survivors = g_array_new(FALSE, FALSE, sizeof(int64_t));
    struct walk walk = {.next = segment->last, .survivors = survivors};

    g_assert(!segment->is_empty && (plan->only_counts || !segment->is_current));
    if (!(plan->only_counts || lock(db, "", segment, err)) || !find_survivors(db, plan, segment, &walk, err))
        return false;
    while (walk.is_through && !plan->only_counts && survivors->len > 0) {
        if (is_cancelled(plan))
            return true;
        if (!set_some_aside(db, survivors, err))
            return false;
    }
    if (walk.is_through && !plan->only_counts &&
        !lock(db, embedded_text("sql/append_only/free.sql"), segment, err))
        return false;
    if (!walk.is_through && plan->is_eager)
        log_warning("segment %d stays, as more than %d of its events have not expired", segment->number,
                    MAX_SURVIVORS);
    *purged += walk.is_through ? walk.expired : 0;
    return true;
}

bool segments_purge(struct db *db, const struct segments_plan *plan, int64_t *purged, struct error *err)
{
    int64_t retention_ms = plan->retention_ms;
    int64_t due_ms =
        retention_ms + (plan->is_eager ? 0 : MAX(retention_ms / 100 * OVERDUE_PERCENT, MIN_OVERDUE_MS));
    int64_t turn_ms = MIN(MAX(retention_ms / 100 * TURN_PERCENT, MIN_TURN_MS), due_ms);
    struct segment segments[LAYOUT_SEGMENTS];
    bool is_append_only;

    g_assert(retention_ms != DURATION_FOREVER);
    if (!db_is_append_only(db, &is_append_only, err) || (is_append_only && !survey(db, segments, err)))
        return false;
    for (struct segment *segment = segments; is_append_only && segment < segments + LAYOUT_SEGMENTS;
         segment++) {
        if (segment->is_current && segment->age_ms >= turn_ms && !plan->only_counts &&
            !turn(db, segments, segment, err))
            return false;
        if (segment->age_ms < due_ms || (segment->is_current && !plan->only_counts) ||
            free_segment(db, plan, segment, purged, err))
            continue;
        if (!error_is_locked_out(err))
            return false;
        if (plan->is_eager)
            log_warning("segment %d stays, as a transaction or a dump is using it", segment->number);
    }
    return true;
}
