/* Turns filters and routes into the parameters of sql/ops/. Only for ops/, on the thread that owns `db`. */
#pragma once

#include "base/event.h"
#include "base/settings.h"
#include "ops/filter.h"
#include "store/rows.h"

/* Sets of statuses. */
enum {
    STATUS_PENDING = 1 << EVENT_PENDING,
    STATUS_PROCESSED = 1 << EVENT_PROCESSED,
    STATUS_FAILED = 1 << EVENT_FAILED,
    STATUS_CANCELLED = 1 << EVENT_CANCELLED,
    STATUS_ANY = STATUS_PENDING | STATUS_PROCESSED | STATUS_FAILED | STATUS_CANCELLED,
};

/* The status that the filter names, or `otherwise` if it names none. 0, with `err`, if there is no such. */
int selection_statuses(const struct filter *filter, int otherwise, struct error *err);

/* PostgreSQL's regular expression for what fnmatch would match. Free it with g_free. */
char *selection_regex_of_glob(const char *glob);

/* Adds $1 to $3 of sql/ops/destination.sql. */
void selection_add_routes(db_params *params, const struct settings *settings);

/* Adds $1 to $15 of sql/ops/selected.sql. A limit of 0 is none. */
MUST_CHECK bool selection_add(db_params *params, const struct settings *settings, const struct filter *filter,
                              int statuses, int limit, struct error *err);

/* The ids of all the events that matched at one moment, packed, to be taken some at a time. */
typedef struct {
    GString *packed;
    size_t position;
    int64_t taken;
    int64_t total;
} id_list;

void id_list_clear(id_list *ids);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(id_list, id_list_clear)

MUST_CHECK bool id_list_select(id_list *ids, struct db *db, const struct settings *settings,
                               const struct filter *filter, int statuses, bool newest_first,
                               struct error *err);

/* The next ids, NULL-terminated. Free the array with g_free; its strings are the list's. */
const char **id_list_take(id_list *ids, size_t most);
