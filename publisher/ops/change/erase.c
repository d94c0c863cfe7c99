/* What an erasure does beyond the rows that it finds, and what it cannot do. */
#include "ops/change/parts.h"

#include "ops/members.h"
#include "store/operator/erasure.h"

static bool tell_what_remains(const struct work *work, struct error *err)
{
    json_auto_t *reach = erasure_reach(work->db, err);
    json_t *columns = json_object_get(reach, "unerased_columns");
    json_t *remains = json_object_get(work->result, "remains");
    size_t i;
    json_t *column;

    json_array_foreach(columns, i, column)
    {
        json_array_append_new(
            remains, json_sprintf("The column \"%s\" stays as it is: it names the event, or cannot be empty.",
                                  json_string_value(column)));
    }
    if (json_is_false(json_object_get(reach, "may_write_inbox")))
        json_array_append_new(remains, json_string("The inbox stays as it is: this role may not update it."));
    if (work->settings->database.copy_from)
        json_array_append_new(remains,
                              json_string("The tables that the events were copied from stay as they are."));
    return reach != NULL;
}

/* An event that is named by its id may have been purged, and still be in the record of changes. */
bool erase_the_rest(const struct work *work, struct error *err)
{
    int64_t remnants = 0;

    if (!tell_what_remains(work, err))
        return false;
    if (work->change->dry_run || member_bool(work->result, "refused"))
        return true;
    if (work->bygone)
        g_ptr_array_add(work->bygone, NULL);
    if ((work->bygone &&
         !erasure_forget(work->db, (const char *const *)work->bygone->pdata, &remnants, err)) ||
        !erasure_of_originals(work->db, err))
        return error_prefix(err, "the erasure is not complete, so run it again");
    member_add(work->result, "remnants", remnants);
    return true;
}
