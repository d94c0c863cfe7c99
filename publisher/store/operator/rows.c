#include "store/operator/rows.h"

#include "base/text.h"
#include "store/operator/filter.h"
#include "store/query.h"

#include <string.h>

/* A data exception means that a value which the operator typed does not fit its column. */
bool rows_explain(struct error *err)
{
    if (strcmp(err->code, "2201B") == 0) {
        error_set(err, ERROR_USAGE, "the event type is not a valid pattern");
        return error_hint(err, "mend what stands in its brackets, or write \\[ for a bracket itself");
    }
    if (g_str_has_prefix(err->code, "22")) {
        err->kind = ERROR_USAGE;
        return error_hint(err, "check the ids and filters; `outbox list` shows how events are named");
    }
    if (strcmp(err->code, "57014") == 0)
        return error_hint(err,
                          "narrow the search by time or status; if it is narrow, the table may be locked");
    return false;
}

json_t *rows_query(struct db *db, const char *name, db_params *params, struct error *err)
{
    if (!connection_accept_any_bytes(db_connection(db), err))
        return NULL;
    g_autoptr(pg_result) result = db_query(db, name, params, err);

    if (!result)
        rows_explain(err);
    return result ? result_json(result) : NULL;
}

bool rows_blame_id(const char *const *ids, struct error *err)
{
    if (!ids || !ids[0] || !g_strv_contains((const char *const[]){"22P02", "22003", NULL}, err->code))
        return false;
    const char *culprit = ids[1] ? NULL : ids[0];

    for (const char *const *id = ids; *id && !culprit; id++) {
        g_autofree char *quoted = g_strconcat("\"", *id, "\"", NULL);

        culprit = strstr(err->message, quoted) ? *id : NULL;
    }
    g_autofree char *shown = text_cut(culprit ?: "", 200);

    if (culprit)
        error_set(err, ERROR_USAGE, "\"%s\" cannot be the id of an event here", shown);
    else
        error_set(err, ERROR_USAGE, "one of the ids cannot be that of an event here");
    return error_hint(err, "it may be cut short or mistyped; `outbox list` shows whole ids");
}

json_t *rows_of_ids(struct db *db, const char *name, db_params *params, const char *const *ids,
                    struct error *err)
{
    g_auto(db_params) none = {0};

    params = params ? params : &none;
    bind_untyped_array(params, "ids", ids);
    json_t *rows = rows_query(db, name, params, err);

    if (!rows)
        rows_blame_id(ids, err);
    return rows;
}

GStrv rows_trim_ids(struct db *db, const char *const *ids, struct error *err)
{
    g_autoptr(GStrvBuilder) meant = g_strv_builder_new();

    for (; ids && *ids; ids++) {
        g_autofree char *trimmed = filter_trim(*ids);
        struct error failure = {0};
        json_auto_t *unknown =
            strcmp(trimmed, *ids) == 0
                ? NULL
                : rows_of_ids(db, "ops/unknown_ids", NULL, (const char *const[]){*ids, NULL}, &failure);

        if (failure.kind != ERROR_NONE && failure.kind != ERROR_USAGE) {
            *err = failure;
            return NULL;
        }
        g_strv_builder_add(meant, unknown && json_array_size(unknown) == 0 ? *ids : trimmed);
    }
    return g_strv_builder_end(meant);
}

bool rows_stream(struct db *db, const char *name, db_params *params,
                 void (*take)(const pg_result *row, void *context), void *context, struct error *err)
{
    return connection_accept_any_bytes(db_connection(db), err) &&
           (db_stream(db, name, params, take, context, err) || rows_explain(err));
}
