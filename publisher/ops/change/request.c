#include "ops/change/request.h"

#include "base/clock.h"
#include "ops/members.h"

enum {
    ID_BYTES = 200,
    WAIT_MS = 5000,
    PAUSE_US = 50 * 1000,
    UUID_DIGITS = 32,
};

static bool check(const struct request *request, struct error *err)
{
    if (request->author.reason && strlen(request->author.reason) > REQUEST_NOTE_BYTES)
        return error_set(err, ERROR_USAGE, "the reason is longer than %d bytes", REQUEST_NOTE_BYTES);
    if (request->id && (!*request->id || strlen(request->id) > ID_BYTES))
        return error_set(err, ERROR_USAGE, "a request's id has 1 to %d bytes", ID_BYTES);
    return true;
}

/* A hash, so that the record keeps nothing of the filters. */
static char *record_id(const struct request *request)
{
    if (!request->id)
        return g_uuid_string_random();
    g_autofree char *arguments = json_dumps(request->arguments, JSON_COMPACT);
    g_autofree char *hash = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)request->id,
                                                      strlen(request->id), arguments, -1);

    return g_strndup(hash, UUID_DIGITS);
}

static json_t *unfinished_answer(const json_t *blank, int64_t count)
{
    json_t *answer = json_deep_copy(blank);
    bool counts = json_is_integer(json_object_get(blank, "changed"));

    json_object_set_new(answer, "changed", counts ? json_integer(count) : json_true());
    json_object_set_new(
        answer, "message",
        json_sprintf("This request came before, and is still under way or was interrupted. It "
                     "has made %" G_GINT64_FORMAT " change%s so far.",
                     count, count == 1 ? "" : "s"));
    return answer;
}

static json_t *complete(json_t *answer, bool repeated, bool finished, const json_t *found)
{
    json_object_update_new(answer, json_pack("{s:b, s:b, s:O?}", "repeated", repeated, "finished", finished,
                                             "change", json_object_get(found, "number")));
    return answer;
}

/* The answer to an earlier call, or JSON null if none has recorded anything. */
static json_t *earlier_answer(struct db *db, const struct change_record *record, const json_t *blank,
                              struct error *err)
{
    for (int64_t deadline_ms = clock_ms() + WAIT_MS;; g_usleep(PAUSE_US)) {
        json_auto_t *found = changes_find(db, record, err);

        if (!json_is_object(found))
            return json_incref(found);
        if (member_is_set(found, "answer"))
            return complete(json_incref(json_object_get(found, "answer")), true, true, found);
        if (clock_ms() >= deadline_ms)
            return complete(unfinished_answer(blank, member_int(found, "count")), true, false, found);
    }
}

static json_t *new_answer(struct db *db, const struct request *request, struct change_record *record,
                          const json_t *blank, struct error *err)
{
    json_auto_t *answer = json_deep_copy(blank);
    json_auto_t *found = NULL;

    if (!request->work(record, answer, request->context, err))
        return NULL;
    if ((request->id && !request->dry_run && !changes_keep_answer(db, record, answer, err)) ||
        (record->rows > 0 && !(found = changes_find(db, record, err)))) {
        if (record->rows > 0)
            error_hint(err, "the change was made all the same: %s", member_text(answer, "message"));
        return NULL;
    }
    return complete(json_incref(answer), false, true, found);
}

/* A request acts once: its first transaction takes the first place in the record under its id, and only one
 * can. A call that loses that race has changed nothing, and gives the winner's answer. */
json_t *request_run(struct db *db, const struct request *request, const json_t *blank, struct error *err)
{
    if (!check(request, err))
        return NULL;
    g_autofree char *id = record_id(request);
    struct change_record record = {id, request->author, request->dry_run, 0};
    bool may_repeat = request->id && !request->dry_run;
    json_t *answer = may_repeat ? earlier_answer(db, &record, blank, err) : json_null();

    if (!json_is_null(answer))
        return answer;
    answer = new_answer(db, request, &record, blank, err);
    if (answer || !may_repeat || !changes_lost_race(&record, err))
        return answer;
    struct error ignored;

    answer = earlier_answer(db, &record, blank, &ignored);
    if (!json_is_object(answer))
        return NULL;
    *err = (struct error){0};
    return answer;
}
