#include "ops/inspect/status.h"

#include "ops/check/findings.h"
#include "ops/inspect/causes.h"
#include "ops/inspect/destinations.h"
#include "ops/members.h"
#include "store/check/conditions.h"
#include "store/operator/reports.h"

enum {
    SHOWN_DESTINATIONS = 200
};

static void add_totals(json_t *status)
{
    int64_t unowned = member_int(status, "partitions");
    double rate = 0;
    bool paused = false;
    size_t i;
    json_t *each;

    json_array_foreach(json_object_get(status, "instances"), i, each)
    {
        unowned -= (int64_t)json_array_size(json_object_get(each, "partitions"));
        rate += member_number(each, "rate");
    }
    json_array_foreach(json_object_get(status, "pauses"), i, each)
    {
        paused |= !member_is_set(each, "destination");
    }
    json_object_set_new(status, "rate", json_real(rate));
    json_object_set_new(status, "unowned_partitions", json_integer(unowned));
    json_object_set_new(status, "paused", json_boolean(paused));
}

json_t *ops_figures(struct db *db, const struct settings *settings, struct error *err)
{
    json_t *report = report_status(db, settings, err);

    if (!report)
        return NULL;
    json_t *status = json_pack("{s:s}", "table", settings->database.table);

    json_object_update_new(status, report);
    add_totals(status);
    destinations_add(status, settings);
    return status;
}

json_t *ops_status(struct db *db, const struct settings *settings, struct error *err)
{
    g_autoptr(GArray) found = conditions_test(db, NULL, err);
    json_t *status = found ? ops_figures(db, settings, err) : NULL;

    if (!status)
        return NULL;
    json_object_set_new(status, "findings", json_array());
    check_add_conditions(json_object_get(status, "findings"), found);
    json_object_set_new(status, "causes", causes_find(status, settings));
    json_t *destinations = json_object_get(status, "destinations");

    while (json_array_size(destinations) > SHOWN_DESTINATIONS)
        json_array_remove(destinations, json_array_size(destinations) - 1);
    return status;
}

json_t *ops_failures(struct db *db, struct error *err)
{
    json_t *causes = report_failures(db, err);
    size_t i;
    json_t *cause;

    if (!causes)
        return NULL;
    bool sampled = member_bool(json_array_get(causes, 0), "cut");
    json_array_foreach(causes, i, cause)
    {
        json_object_del(cause, "cut");
    }
    return json_pack("{s:o, s:b}", "causes", causes, "sampled", sampled);
}
