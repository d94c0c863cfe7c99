/* Reads what a setting of the group `columns` names: a column, a member of a JSON column, or a list of
 * columns. The last two become derived columns, which the table owns. Only on the thread that owns the table.
 */
#pragma once

#include "store/table/table.h"

/* What a setting may name besides a column. */
struct column_forms {
    bool member;
    unsigned list_kinds;    /* of the columns in a list; 0 if it takes no list */
    const char *list_types; /* `list_kinds` in words */
    enum column_kind kind;  /* of what it derives */
};

/* Reads the setting columns.<option> up to one of `separators` or the end, and moves `*text` there. */
const struct column *column_forms_read(const struct table *table, const char *option,
                                       const struct column_forms *forms, const char **text,
                                       const char *separators, struct error *err);

/* Whether the table's column `stored` is `column`, or a part of it. */
bool column_reads(const struct column *column, const struct column *stored);

static inline bool column_is_list(const struct column *column)
{
    return column->parts && !column->path;
}
