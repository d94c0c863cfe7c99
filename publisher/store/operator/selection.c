#include "store/operator/selection.h"

#include "store/operator/rows.h"

#include <string.h>

int selection_statuses(const struct filter *filter, int otherwise, struct error *err)
{
    static const struct {
        const char *name;
        int statuses;
    } known[] = {{"pending", STATUS_PENDING},
                 {"held", STATUS_PENDING},
                 {"failed", STATUS_FAILED},
                 {"processed", STATUS_PROCESSED},
                 {"cancelled", STATUS_CANCELLED}};

    if (!filter->status)
        return otherwise;
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (strcmp(filter->status, known[i].name) == 0)
            return known[i].statuses;
    error_set(err, ERROR_USAGE, "there is no status \"%s\"", filter->status);
    error_hint(err, "the statuses are pending, held, failed, processed and cancelled");
    return 0;
}

/* The `]` that closes the glob's bracket expression, or NULL. */
static const char *bracket_end(const char *at)
{
    at += 1 + (at[1] == '!' || at[1] == '^');
    for (at += *at == ']'; *at && *at != ']'; at++) {
        const char *class_end = g_str_has_prefix(at, "[:") ? strstr(at, ":]") : NULL;

        if (class_end)
            at = class_end + 1;
    }
    return *at ? at : NULL;
}

char *selection_regex_of_glob(const char *glob)
{
    GString *regex = g_string_new("^");

    for (const char *at = glob; *at; at++) {
        const char *end = *at == '[' ? bracket_end(at) : NULL;

        if (*at == '*' || *at == '?') {
            g_string_append(regex, *at == '*' ? ".*" : ".");
        } else if (end) {
            bool negated = at[1] == '!';

            g_string_append(regex, negated ? "[^" : "[");
            g_string_append_len(regex, at + 1 + negated, end - at - negated);
            at = end;
        } else {
            at += *at == '\\' && at[1];
            if (g_ascii_ispunct(*at))
                g_string_append_c(regex, '\\');
            g_string_append_c(regex, *at);
        }
    }
    return g_string_free(g_string_append_c(regex, '$'), FALSE);
}

static void bind_routes(db_params *params, const struct settings *settings)
{
    GString *patterns = bind_text_array(params, "route_patterns");
    GString *destinations = bind_text_array(params, "route_destinations");

    for (size_t i = 0; i < settings->route_count; i++) {
        const struct route *route = &settings->routes[i];
        g_autofree char *pattern = selection_regex_of_glob(route->event_type);

        array_add_text(patterns, pattern);
        array_add_text(destinations, route->url ? route->name : route->topic);
    }
    bind_text(params, "default_topic", settings->kafka.default_topic);
}

static const char *choose_access_path(const struct filter *filter, int statuses, int limit)
{
    struct filter others = *filter;

    others.status = NULL;
    if (filter->ids && filter->ids[0])
        return "ids";
    if (statuses == STATUS_PROCESSED && limit && filter_is_empty(&others))
        return "latest";
    return statuses & STATUS_PROCESSED ? "time" : "queues";
}

/* The parameters of sql/ops/selected.sql. A limit of 0 is none. */
static bool bind_selection(db_params *params, const struct settings *settings, const struct filter *filter,
                           int statuses, int limit, struct error *err)
{
    g_autofree char *event_type = filter->event_type ? selection_regex_of_glob(filter->event_type) : NULL;
    g_autofree char *since = NULL;
    g_autofree char *until = NULL;

    if (!filter_parse_period(filter, &since, &until, err))
        return false;
    bind_routes(params, settings);
    bind_untyped_array(params, "ids", filter->ids);
    bind_int(params, "statuses", statuses);
    bind_copy(params, "event_type", event_type);
    bind_text(params, "key", filter->key);
    bind_text(params, "destination", filter->destination);
    bind_text(params, "correlation_id", filter->correlation_id);
    bind_text(params, "error", filter->error);
    bind_copy(params, "since", since);
    bind_copy(params, "until", until);
    bind_text(params, "access_path", choose_access_path(filter, statuses, limit));
    bind_bool(params, "only_held", g_strcmp0(filter->status, "held") == 0);
    if (limit)
        bind_int(params, "limit", limit);
    else
        bind_text(params, "limit", NULL);
    return true;
}

json_t *selection_list(struct db *db, const struct settings *settings, const struct filter *filter, int limit,
                       struct error *err)
{
    g_auto(db_params) params = {0};
    int statuses = selection_statuses(filter, STATUS_ANY, err);

    if (!statuses || !bind_selection(&params, settings, filter, statuses, limit, err))
        return NULL;
    return rows_query(db, "ops/list", &params, err);
}

json_t *selection_event(struct db *db, const struct settings *settings, const char *id, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_routes(&params, settings);
    json_auto_t *rows = rows_of_ids(db, "ops/event", &params, (const char *const[]){id, NULL}, err);
    if (!rows)
        return NULL;
    return json_array_size(rows) ? json_incref(json_array_get(rows, 0)) : json_null();
}

json_t *selection_placements(struct db *db, const struct settings *settings, const char *const *ids,
                             struct error *err)
{
    g_auto(db_params) params = {0};

    bind_routes(&params, settings);
    return rows_of_ids(db, "ops/placements", &params, ids, err);
}

void id_list_clear(id_list *ids)
{
    if (ids->packed)
        g_string_free(ids->packed, TRUE);
    *ids = (id_list){0};
}

bool id_list_select(id_list *ids, struct db *db, const struct settings *settings, const struct filter *filter,
                    int statuses, bool newest_first, struct error *err)
{
    g_auto(db_params) params = {0};

    ids->packed = g_string_new(NULL);
    if (!bind_selection(&params, settings, filter, statuses, 0, err))
        return false;
    bind_bool(&params, "newest_first", newest_first);
    if (!rows_gather(db, "ops/select_ids", &params, ids->packed, err))
        return false;
    for (size_t at = 0; at < ids->packed->len; at += strlen(ids->packed->str + at) + 1)
        ids->total++;
    return true;
}

const char **id_list_take(id_list *ids, size_t most)
{
    const char **taken = g_new0(const char *, most + 1);

    for (size_t i = 0; i < most && ids->taken < ids->total; i++, ids->taken++) {
        taken[i] = ids->packed->str + ids->position;
        ids->position += strlen(taken[i]) + 1;
    }
    return taken;
}
