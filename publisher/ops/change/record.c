#include "ops/change/record.h"

#include "ops/members.h"

static bool read_number(const char *text, gint64 *number)
{
    return g_ascii_string_to_signed(text, 10, 1, G_MAXINT64, number, NULL);
}

static bool read_cursor(const char *after, gint64 *number, struct error *err)
{
    if (!after || read_number(after, number))
        return true;
    error_set(err, ERROR_USAGE, "that is not a cursor of this list");
    return error_hint(err, "give the `next` of the page before");
}

/* `rows` were asked for with one more than the limit. Their member `cursor` is their place in the list. */
static json_t *page_of(const char *name, json_t *rows, int limit, const char *cursor)
{
    bool has_more = json_array_remove(rows, (size_t)limit) == 0;
    json_t *next = has_more ? json_sprintf("%" G_GINT64_FORMAT,
                                           member_int(json_array_get(rows, (size_t)limit - 1), cursor))
                            : json_null();

    return json_pack("{s:O, s:o}", name, rows, "next", next);
}

json_t *ops_changes(struct db *db, const char *after, int limit, struct error *err)
{
    gint64 before = G_MAXINT64;
    json_auto_t *lines =
        read_cursor(after, &before, err) ? changes_read_lines(db, before, limit + 1, err) : NULL;

    return lines ? page_of("lines", lines, limit, "change") : NULL;
}

json_t *ops_changed(struct db *db, const char *change, const char *after, int limit, struct error *err)
{
    gint64 number;
    gint64 place = 0;

    if (!read_number(change, &number))
        return json_null();
    json_auto_t *rows =
        read_cursor(after, &place, err) ? changes_read_rows(db, number, place, limit + 1, err) : NULL;
    if (!rows)
        return NULL;
    return json_array_size(rows) || after ? page_of("changes", rows, limit, "place") : json_null();
}
