#include "store/operator/copies.h"

#include "store/query.h"

#include <string.h>

/* Of sql/copies/read.sql. */
enum {
    ID,
    OBSTACLE,
    STATUS,
    EVENT_TYPE,
    TOPIC,
    KEY,
    HEADERS,
    VALUE,
    IS_JSON,
    CREATED_US,
    IS_TOO_LARGE,
};

static void take_size(const pg_result *row, void *sizes)
{
    int64_t size = result_int(row, 0, 0);

    g_array_append_val(sizes, size);
}

GArray *copies_weigh(struct db *db, const struct settings *settings, const char *const *ids,
                     struct error *err)
{
    g_autoptr(GArray) sizes = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_auto(db_params) params = {0};

    bind_untyped_array(&params, "ids", ids);
    bind_int(&params, "max_event_bytes", settings->publisher.max_event_bytes);
    return db_stream(db, "copies/sizes", &params, take_size, sizes, err) ? g_steal_pointer(&sizes) : NULL;
}

static void take_original(const pg_result *row, void *originals)
{
    const char *texts[VALUE + 1] = {0};
    size_t size = 0;

    for (int column = ID; column <= VALUE; column++)
        size += (size_t)result_size(row, 0, column) + 1;
    struct original *original = g_malloc(sizeof *original + size);
    char *room = original->bytes;

    for (int column = ID; column <= VALUE; column++) {
        texts[column] = result_is_null(row, 0, column) ? NULL : room;
        room = mempcpy(room, result_bytes(row, 0, column), (size_t)result_size(row, 0, column) + 1);
    }
    original->obstacle = texts[OBSTACLE];
    original->status = texts[STATUS];
    original->is_too_large = result_bool(row, 0, IS_TOO_LARGE);
    original->event = (struct event){.id = texts[ID],
                                     .event_type = texts[EVENT_TYPE],
                                     .topic = texts[TOPIC],
                                     .key = texts[KEY],
                                     .headers = texts[HEADERS],
                                     .value = texts[VALUE],
                                     .value_size = (size_t)result_size(row, 0, VALUE),
                                     .value_is_json = result_bool(row, 0, IS_JSON),
                                     .created_at_us = result_int(row, 0, CREATED_US)};
    g_ptr_array_add(originals, original);
}

GPtrArray *copies_read(struct db *db, const struct settings *settings, const char *const *ids,
                       const struct event_change *change, bool has_content, struct error *err)
{
    g_autoptr(GPtrArray) originals = g_ptr_array_new_with_free_func(g_free);
    g_auto(db_params) params = {0};

    bind_untyped_array(&params, "ids", ids);
    changes_bind(&params, change, NULL);
    bind_bool(&params, "has_content", has_content);
    bind_int(&params, "max_event_bytes", settings->publisher.max_event_bytes);
    return db_stream(db, "copies/read", &params, take_original, originals, err) ? g_steal_pointer(&originals)
                                                                                : NULL;
}
