/* Finds the events that an operator means, and their destinations. On the thread that owns `db`. */
#pragma once

#include "base/event.h"
#include "base/settings.h"
#include "store/db.h"
#include "store/operator/cursor.h"
#include "store/operator/filter.h"

#include <jansson.h>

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

/* A cursor at the start of the filter's list. */
struct cursor selection_start(const struct filter *filter);

/* Up to `limit` events that match and follow the cursor, as the rows of sql/ops/summary.sql with their
 * deliveries. It moves the cursor past them, and unsets it at the end of the list. A search by destination
 * may return fewer though more follow, as it passes over a bounded number of rows. */
json_t *selection_list(struct db *db, const struct settings *settings, const struct filter *filter,
                       struct cursor *cursor, int limit, struct error *err);

/* One event's state, as the row of sql/ops/event.sql with its deliveries; JSON null if there is none. */
json_t *selection_event(struct db *db, const struct settings *settings, const char *id, struct error *err);

/* The processed events among `ids`, as the rows of sql/ops/placements.sql with their deliveries. */
json_t *selection_placements(struct db *db, const struct settings *settings, const char *const *ids,
                             struct error *err);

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
