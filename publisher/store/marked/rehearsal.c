#include "store/marked/rehearsal.h"

#include "store/leases.h"
#include "store/marked/parts.h"
#include "store/marked/purge.h"

#include <string.h>

#define FUTURE_MS (-INT64_C(86400000)) /* a retention under which every finished row has expired */

const char rehearsal_without_row[] = "the table has no row to rehearse on, and this role could not make one "
                                     "up, so its constraints and row triggers were not tried";

struct rehearsal {
    const struct settings *settings;
    struct db *db;
    struct source *source;
    struct lease lease;
    GPtrArray *batch; /* its one delivery, as a relay would hold it */
    bool is_real;     /* else no row of the table is that one */
};

/* What the table says of the row now. */
struct state {
    bool exists;
    enum event_status status;
    char ctid[32];
    char next_ctid[32];
};

static struct delivery *delivery_of(const struct rehearsal *rehearsal)
{
    return rehearsal->batch->pdata[0];
}

/* It first has deferred constraints tested, as a commit would. */
static bool look(const struct rehearsal *rehearsal, struct state *state, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_text(&params, "id", rehearsal->is_real ? delivery_of(rehearsal)->event.id : NULL);
    g_autoptr(pg_result) result = db_script(rehearsal->db, "SET CONSTRAINTS ALL IMMEDIATE", err)
                                      ? db_query(rehearsal->db, "rehearsal/state", &params, err)
                                      : NULL;

    *state = (struct state){.exists = result_rows(result) > 0, .ctid = "(0,0)", .next_ctid = "(0,0)"};
    if (state->exists) {
        state->status = (enum event_status)result_int(result, 0, 0);
        g_strlcpy(state->ctid, result_text(result, 0, 1), sizeof state->ctid);
        g_strlcpy(state->next_ctid, result_text(result, 0, 2), sizeof state->next_ctid);
    }
    return result != NULL;
}

static bool had_effect(const struct rehearsal *rehearsal, bool effect, struct error *err)
{
    return effect || !rehearsal->is_real ||
           error_set(err, ERROR_FAILED, "the statement succeeds, and the row stays as it was");
}

static bool read_row(struct rehearsal *rehearsal, int64_t number, struct error *err)
{
    struct source *source = rehearsal->source;
    g_autoptr(GArray) leases =
        g_array_append_val(g_array_new(FALSE, FALSE, sizeof(struct lease)), rehearsal->lease);
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GArray) seen = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GPtrArray) pauses = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) unread = ranges_new();
    struct scan scan = {.position = &(struct position){unread, NULL, none},
                        .limit = 1,
                        .seen = seen,
                        .batch = &(struct batch){1, 1, rehearsal->batch, 0},
                        .pauses = pauses};

    ranges_append(unread, number, number);
    if (!source->scan(source, leases, &scan, err))
        return false;
    if (rehearsal->batch->len == 0 && rehearsal->is_real)
        return error_set(err, ERROR_FAILED, "a pending row is not found where it should be");
    if (rehearsal->batch->len == 0)
        g_ptr_array_add(rehearsal->batch,
                        g_memdup2(&(struct delivery){.reference.version = "none"}, sizeof(struct delivery)));
    delivery_of(rehearsal)->lease = &rehearsal->lease;
    delivery_of(rehearsal)->destination = delivery_of(rehearsal)->bound_for = "rehearsal";
    delivery_of(rehearsal)->stream_id = 1;
    return true;
}

static bool lease(struct rehearsal *rehearsal, struct error *err)
{
    g_autoptr(GPtrArray) refused = g_ptr_array_new();
    struct state state;

    return rehearsal->source->lease(rehearsal->source, rehearsal->batch, NULL, refused, err) &&
           look(rehearsal, &state, err) && had_effect(rehearsal, refused->len == 0, err);
}

/* A trigger that moves finished rows elsewhere is welcome to. */
static bool mark(struct rehearsal *rehearsal, struct error *err)
{
    bool deletes =
        rehearsal->settings->retention.processed_ms == 0 && !marked_is_appended(delivery_of(rehearsal));
    g_autoptr(GPtrArray) refused = g_ptr_array_new();
    struct state state;

    return rehearsal->source->mark(rehearsal->source, rehearsal->batch, refused, err) &&
           look(rehearsal, &state, err) &&
           had_effect(rehearsal, !state.exists || (!deletes && state.status == EVENT_PROCESSED), err);
}

static bool fail(struct rehearsal *rehearsal, struct error *err)
{
    struct delivery *delivery = delivery_of(rehearsal);
    struct reference leased = delivery->reference;
    struct state state;

    delivery->attempts = rehearsal->settings->retry.max_attempts;
    delivery->wait = (struct wait){.is_first = true, .is_charged = true, .is_given_up = true, .holds = true};
    g_free(delivery->reason);
    delivery->reason = g_strdup("a rehearsal");
    bool done = db_script(rehearsal->db, "SAVEPOINT leased", err) &&
                rehearsal->source->park(rehearsal->source, rehearsal->batch, err) &&
                look(rehearsal, &state, err) &&
                had_effect(rehearsal, !state.exists || state.status == EVENT_FAILED, err) &&
                db_script(rehearsal->db, "ROLLBACK TO leased", err);

    delivery->reference = leased;
    return done;
}

static bool purge(struct rehearsal *rehearsal, struct error *err)
{
    struct state state;

    if (rehearsal->settings->retention.processed_ms == DURATION_FOREVER ||
        marked_is_appended(delivery_of(rehearsal)))
        return true;
    return look(rehearsal, &state, err) &&
           purge_row(rehearsal->db, state.ctid, state.next_ctid, FUTURE_MS, err) &&
           look(rehearsal, &state, err) && had_effect(rehearsal, !state.exists, err);
}

static bool blame(const char *verb, struct error *err)
{
    struct error cause = *err;

    if (cause.kind == ERROR_UNAVAILABLE)
        return false;
    error_set(err, ERROR_FAILED, "the table does not let the publisher %s an event: %s", verb, cause.message);
    return error_hint(
        err, "%s%s%s", cause.hint, *cause.hint ? " " : "",
        "Change the constraint, trigger, rule or column that is in the way, or the group `columns`; "
        "or name the table in database.copy_from, which only reads it.");
}

/* `place` is a row of sql/rehearsal/place.sql, if `is_real`. */
static bool rehearse(struct rehearsal *rehearsal, const pg_result *place, struct error *err)
{
    static const struct {
        const char *verb;
        bool (*run)(struct rehearsal *rehearsal, struct error *err);
    } steps[] = {{"lease", lease}, {"give up", fail}, {"mark", mark}, {"purge", purge}};
    int partition = rehearsal->is_real ? (int)result_int(place, 0, 0) : 0;
    g_auto(db_params) params = {0};

    bind_int(&params, "partition", partition);
    bind_int(&params, "token", leases_random_id());
    g_autoptr(pg_result) token = db_query(rehearsal->db, "rehearsal/lease", &params, err);
    if (!token)
        return false;
    rehearsal->lease = (struct lease){partition, result_int(token, 0, 0)};
    if (!read_row(rehearsal, rehearsal->is_real ? result_int(place, 0, 1) : INT64_MIN + 1, err))
        return blame("read", err);
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        if (!steps[i].run(rehearsal, err))
            return blame(steps[i].verb, err);
    return true;
}

/* Begins a transaction in which the row with the id that `statement` returns is pending, and says where it
 * is. If the table refuses that, it is no fault: the publisher never does it. */
static pg_result *begin_with_row(struct db *db, const char *statement, struct error *err)
{
    g_autoptr(pg_result) id = db_begin(db, err) && db_execute(db, "rehearsal/begin", NULL, err)
                                  ? db_query(db, statement, NULL, err)
                                  : NULL;

    /* sql/rehearsal/made_up.sql returns no id, but the statement that does. */
    if (result_rows(id) > 0 && strcmp(result_column_name(id, 0), "statement") == 0) {
        g_autoptr(pg_result) text = g_steal_pointer(&id);

        id = db_query_text(db, result_text(text, 0, 0), NULL, err);
    }
    g_auto(db_params) params = {0};

    bind_text(&params, "id", result_rows(id) > 0 ? result_text(id, 0, 0) : NULL);
    g_autoptr(pg_result) place = id && db_script(db, "SET CONSTRAINTS ALL IMMEDIATE", err)
                                     ? db_query(db, "rehearsal/place", &params, err)
                                     : NULL;
    if (result_rows(place) > 0)
        return g_steal_pointer(&place);
    db_rollback(db);
    return NULL;
}

bool rehearsal_run(const struct settings *settings, bool *had_row, struct error *err)
{
    static const char *const sources[] = {"rehearsal/pending", "rehearsal/made_up", "rehearsal/finished"};
    struct rehearsal rehearsal = {.settings = settings,
                                  .db = db_new(&settings->database, "rehearsal", DB_PLANS_INDEXED),
                                  .batch = g_ptr_array_new_with_free_func(delivery_free)};
    g_autoptr(pg_result) place = NULL;

    rehearsal.source = marked_source_open(rehearsal.db, settings);
    for (size_t i = 0; !place && i < G_N_ELEMENTS(sources); i++)
        place = begin_with_row(rehearsal.db, sources[i], err);
    *had_row = rehearsal.is_real = place != NULL;
    bool done = (place || db_begin(rehearsal.db, err)) && rehearse(&rehearsal, place, err);

    db_rollback(rehearsal.db);
    rehearsal.source->close(rehearsal.source);
    g_ptr_array_unref(rehearsal.batch);
    db_free(rehearsal.db);
    return done;
}
