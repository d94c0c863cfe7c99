#include "store/operator/selection.h"

#include "store/operator/deliveries.h"
#include "store/operator/rows.h"

#include <string.h>

enum {
    ROWS_PER_SEARCH = 2000, /* once a search by destination has met rows that go elsewhere */
    MAX_SEARCHES = 25,
};

static const struct status {
    const char *name;
    int statuses;
    bool narrows; /* only some of the events with those statuses have it */
} known_statuses[] = {
    {"pending", STATUS_PENDING, false},     {"held", STATUS_PENDING, true},
    {"delayed", STATUS_PENDING, true},      {"failed", STATUS_FAILED, false},
    {"processed", STATUS_PROCESSED, false}, {"dead-lettered", STATUS_ANY, true},
    {"cancelled", STATUS_CANCELLED, false},
};

static const struct status *status_of(const struct filter *filter)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known_statuses); i++)
        if (g_strcmp0(filter->status, known_statuses[i].name) == 0)
            return &known_statuses[i];
    return NULL;
}

int selection_statuses(const struct filter *filter, int otherwise, struct error *err)
{
    if (!filter->status)
        return otherwise;
    if (status_of(filter))
        return status_of(filter)->statuses;
    error_set(err, ERROR_USAGE, "there is no status \"%s\"", filter->status);
    error_hint(err,
               "the statuses are pending, held, delayed, failed, processed, dead-lettered and cancelled");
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

/* A filter, made ready for sql/ops/selected.sql. */
typedef struct {
    const struct settings *settings;
    const struct filter *filter;
    int statuses;
    GStrv ids;
    char *event_type;
    char *since;
    char *until;
    struct router *router;
    GArray *other_kinds; /* of int64_t: those that the routes send elsewhere than the filter asks */
} search;

static void search_clear(search *self)
{
    g_strfreev(self->ids);
    g_free(self->event_type);
    g_free(self->since);
    g_free(self->until);
    router_free(self->router);
    g_clear_pointer(&self->other_kinds, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(search, search_clear)

static bool search_prepare(search *self, struct db *db, struct error *err)
{
    const struct filter *filter = self->filter;

    self->event_type = filter->event_type ? selection_regex_of_glob(filter->event_type) : NULL;
    self->router = router_new(self->settings);
    self->other_kinds = g_array_new(FALSE, FALSE, sizeof(int64_t));
    if (filter->consumer) {
        error_set(err, ERROR_USAGE, "only an inbox can be searched by consumer");
        return false;
    }
    return self->statuses && filter_parse_period(filter, &self->since, &self->until, err) &&
           (self->ids = rows_trim_ids(db, filter->ids, err));
}

static const char *narrowed_status(const struct filter *filter)
{
    return status_of(filter) && status_of(filter)->narrows ? filter->status : NULL;
}

static enum list_order choose_order(const struct filter *filter, int statuses)
{
    bool is_queued = narrowed_status(filter) || !(statuses & STATUS_PROCESSED);

    return is_queued && !(filter->ids && filter->ids[0]) ? ORDER_QUEUED : ORDER_NEWEST;
}

struct cursor selection_start(const struct filter *filter)
{
    int statuses = status_of(filter) ? status_of(filter)->statuses : STATUS_ANY;
    struct filter others = *filter;

    others.status = NULL;
    if (statuses == STATUS_PROCESSED && filter_is_empty(&others))
        return (struct cursor){.order = ORDER_LAST_QUEUED};
    return (struct cursor){.order = choose_order(filter, statuses)};
}

static void bind_cursor(db_params *params, const search *self, const struct cursor *cursor)
{
    bool by_time = cursor->is_set && (cursor->order == ORDER_NEWEST || cursor->seq <= 0);

    bind_text(params, "access_path",
              self->ids[0]                         ? "ids"
              : cursor->order == ORDER_QUEUED      ? "queues"
              : cursor->order == ORDER_LAST_QUEUED ? "processed"
                                                   : "time");
    bind_int(params, "after_seq",
             cursor->is_set                  ? cursor->seq
             : cursor->order == ORDER_QUEUED ? INT64_MIN
                                             : INT64_MAX);
    bind_copy(params, "below_at", by_time ? cursor->time : self->until ?: "infinity");
    bind_int(params, "below_seq", by_time ? cursor->seq : self->until ? INT64_MIN : INT64_MAX);
    bind_int(params, "below_identity", by_time ? cursor->identity : 0);
}

static void bind_search(db_params *params, const search *self, const struct cursor *cursor, int64_t limit)
{
    const struct filter *filter = self->filter;
    GString *other_kinds = bind_int_array(params, "other_kinds");

    for (guint i = 0; i < self->other_kinds->len; i++)
        array_add_int(other_kinds, g_array_index(self->other_kinds, int64_t, i));
    deliveries_bind(params, self->settings, G_MAXINT);
    bind_cursor(params, self, cursor);
    bind_int(params, "statuses", self->statuses);
    bind_text(params, "only", narrowed_status(filter));
    bind_text(params, "event_type", self->event_type);
    bind_text(params, "key", filter->key);
    bind_text(params, "destination", filter->destination);
    bind_text(params, "correlation_id", filter->correlation_id);
    bind_text(params, "error", filter->error);
    bind_text(params, "since", self->since);
    bind_text(params, "until", self->until);
    bind_int(params, "limit", limit);
}

static int64_t take_number(json_t *row, const char *name)
{
    int64_t number = json_integer_value(json_object_get(row, name));

    json_object_del(row, name);
    return number;
}

/* Adds the rows that go to the filter's destination, and moves the cursor. Returns true at one too many. */
static bool take_rows(search *self, const json_t *rows, struct cursor *cursor, size_t limit, json_t *events)
{
    const char *destination = self->filter->destination;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        int64_t kind = take_number(row, "kind");

        deliveries_attach(self->router, row);
        if (destination && !deliveries_find(json_object_get(row, "deliveries"), destination))
            g_array_append_val(self->other_kinds, kind);
        else if (json_array_size(events) == limit)
            return true;
        else
            json_array_append(events, row);
        cursor_move(cursor, take_number(row, "seq"), take_number(row, "identity"),
                    json_string_value(json_object_get(row, "created_at")));
    }
    return false;
}

json_t *selection_list(struct db *db, const struct settings *settings, const struct filter *filter,
                       struct cursor *cursor, int limit, struct error *err)
{
    g_auto(search) self = {
        .settings = settings, .filter = filter, .statuses = selection_statuses(filter, STATUS_ANY, err)};
    json_auto_t *events = json_array();

    if (!search_prepare(&self, db, err))
        return NULL;
    for (int i = 0; i < MAX_SEARCHES; i++) {
        g_auto(db_params) params = {0};
        int64_t asked = i < 2 ? limit + 1 : MAX(limit + 1, ROWS_PER_SEARCH);

        bind_search(&params, &self, cursor, asked);
        json_auto_t *rows = rows_of_ids(db, "ops/list", &params, (const char *const *)self.ids, err);
        if (!rows)
            return NULL;
        if (take_rows(&self, rows, cursor, (size_t)limit, events))
            break;
        if ((int64_t)json_array_size(rows) < asked) {
            cursor->is_set = false;
            break;
        }
    }
    return json_incref(events);
}

static json_t *describe(struct db *db, const struct settings *settings, const char *statement,
                        const char *const *ids, struct error *err)
{
    g_autoptr(event_router) router = router_new(settings);
    g_auto(db_params) params = {0};

    deliveries_bind(&params, settings, G_MAXINT);
    json_t *rows = rows_of_ids(db, statement, &params, ids, err);

    for (size_t i = 0; i < json_array_size(rows); i++)
        deliveries_attach(router, json_array_get(rows, i));
    return rows;
}

json_t *selection_event(struct db *db, const struct settings *settings, const char *id, struct error *err)
{
    g_auto(GStrv) ids = rows_trim_ids(db, (const char *const[]){id, NULL}, err);
    json_auto_t *rows = ids ? describe(db, settings, "ops/event", (const char *const *)ids, err) : NULL;

    if (!rows)
        return NULL;
    return json_array_size(rows) ? json_incref(json_array_get(rows, 0)) : json_null();
}

json_t *selection_placements(struct db *db, const struct settings *settings, const char *const *ids,
                             struct error *err)
{
    return describe(db, settings, "ops/placements", ids, err);
}

void id_list_clear(id_list *ids)
{
    if (ids->packed)
        g_string_free(ids->packed, TRUE);
    *ids = (id_list){0};
}

struct gathering {
    const search *search;
    id_list *ids;
};

static void gather_id(const pg_result *row, void *context)
{
    const struct gathering *gathering = context;
    const search *self = gathering->search;

    if (result_bool(row, 0, 1) &&
        !routes_lead_to(self->router, result_text(row, 0, 2), result_text(row, 0, 3), result_text(row, 0, 4),
                        self->filter->destination))
        return;
    g_string_append_len(gathering->ids->packed, result_bytes(row, 0, 0), result_size(row, 0, 0) + 1);
    gathering->ids->total++;
}

bool id_list_select(id_list *ids, struct db *db, const struct settings *settings, const struct filter *filter,
                    int statuses, bool newest_first, struct error *err)
{
    g_auto(search) self = {.settings = settings, .filter = filter, .statuses = statuses};
    g_auto(db_params) params = {0};

    ids->packed = g_string_new(NULL);
    if (!search_prepare(&self, db, err))
        return false;
    bind_search(&params, &self, &(struct cursor){.order = choose_order(filter, statuses)}, INT64_MAX);
    bind_untyped_array(&params, "ids", (const char *const *)self.ids);
    bind_bool(&params, "newest_first", newest_first);
    return rows_stream(db, "ops/select_ids", &params, gather_id, &(struct gathering){&self, ids}, err) ||
           rows_blame_id((const char *const *)self.ids, err);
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
