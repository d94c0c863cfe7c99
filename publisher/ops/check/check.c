#include "ops/check/check.h"

#include "ops/check/demand.h"
#include "sink/http/http.h"
#include "store/check/conditions.h"
#include "store/check/inspect.h"
#include "store/marked/rehearsal.h"

#include <string.h>

static bool check_connection(json_t *findings, struct db *db)
{
    g_autofree char *description = NULL;
    bool durable = false;
    struct error err = {0};

    if (!inspect_server(db, &description, &durable, &err)) {
        check_add_error(findings, "database", CHECK_PROBLEM, &err);
        check_add(findings, "schema", CHECK_SKIPPED, NULL, "it needs the database");
        check_add(findings, "grants", CHECK_SKIPPED, NULL, "they need the database");
        return false;
    }
    check_add(findings, "database", CHECK_OK, NULL, "%s", description);
    if (!durable)
        check_add(findings, "database", CHECK_WARNING, "set fsync = on in postgresql.conf",
                  "fsync is off, so a crash of the server's host can lose committed events");
    return true;
}

static bool has_problem(const GArray *found, const char *subject)
{
    for (guint i = 0; i < found->len; i++) {
        const struct finding *finding = &g_array_index(found, struct finding, i);

        if (finding->level > LEVEL_WARNING && strcmp(finding->subject, subject) == 0)
            return true;
    }
    return false;
}

static void check_rehearsal(json_t *findings, const struct settings *settings)
{
    struct error err = {0};
    bool had_row;

    if (!rehearsal_run(settings, &had_row, &err))
        check_add_error(findings, "schema", CHECK_PROBLEM, &err);
    else if (!had_row)
        check_add(findings, "schema", CHECK_SKIPPED, "check again when the table has an event", "%s",
                  rehearsal_without_row);
}

static bool check_table(json_t *findings, const struct settings *settings, struct db *db)
{
    struct error err = {0};
    g_autoptr(GArray) found = conditions_test(db, settings, &err);

    if (!found) {
        check_add_error(findings, "schema", CHECK_PROBLEM, &err);
        check_add(findings, "grants", CHECK_SKIPPED, NULL, "they need the schema");
        return false;
    }
    bool whole = !has_problem(found, "schema");
    bool granted = !has_problem(found, "grants");

    if (whole && granted) {
        check_add(findings, "schema", CHECK_OK, NULL, "%s is up to date", settings->database.table);
        check_rehearsal(findings, settings);
        check_add(findings, "grants", CHECK_OK, NULL, "the role has the rights that the publisher needs");
    }
    if (whole && !granted)
        check_add(findings, "schema", CHECK_SKIPPED, NULL, "it needs the grants");
    check_add_conditions(findings, found);
    if (granted && !whole)
        check_add(findings, "grants", CHECK_SKIPPED, NULL, "they need the schema");
    return whole && granted;
}

static void check_http_route(json_t *findings, const struct route *route)
{
    struct error err = {0};
    bool has_bearer = route->bearer || route->bearer_file;
    g_autofree char *token = has_bearer ? bearer_read(route, &err) : NULL;

    if (has_bearer && !token)
        check_add_error(findings, "route", CHECK_PROBLEM, &err);
    else
        check_add(findings, "route", CHECK_OK, NULL, "\"%s\" is complete; no request was sent to it",
                  route->name);
}

void check_servers(json_t *findings, const struct settings *settings, struct brokers *brokers)
{
    struct demand demand = demand_new(settings);
    struct db *db = db_new(&settings->database, "check", DB_PLANS_FREE);
    struct error err = {0};

    if (check_connection(findings, db) && check_table(findings, settings, db) &&
        !inspect_pending(db, demand_for_row, &demand, &err))
        check_add_error(findings, "database", CHECK_PROBLEM, &err);
    db_free(db);
    for (size_t i = 0; i < settings->route_count; i++)
        if (settings->routes[i].url)
            check_http_route(findings, &settings->routes[i]);
    check_kafka(findings, settings, brokers, demand.topics);
    check_registry(findings, settings, demand.queries);
    if (demand.lacks_headers)
        check_add(findings, "topic", CHECK_SKIPPED,
                  "`outbox route` shows an event's topics, and `outbox status` those that events wait for",
                  "topics that depend on the events' headers are not tested");
    demand_clear(&demand);
}
