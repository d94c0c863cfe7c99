/* Tests the schema registry, and the subjects that events need. */
#include "ops/check/check.h"

#include "sink/registry/fetch.h"

static void check_subject(json_t *findings, struct registry_client *client, const struct query *query)
{
    struct error err = {0};
    g_autoptr(schema_reference) schema = registry_fetch(client, query, NULL, &err);
    g_autofree char *what = query_describe(query);

    if (schema)
        check_add(findings, "subject", CHECK_OK, NULL, "%s is schema %d", what, schema_id(schema));
    else
        check_add_error(findings, "subject", CHECK_PROBLEM, &err);
}

void check_registry(json_t *findings, const struct settings *settings, const GPtrArray *queries)
{
    if (!settings_have_schema_route(settings))
        return;
    g_autoptr(owned_registry_client) client = registry_client_new(&settings->registry);
    struct error err = {0};

    if (!registry_client_ping(client, &err)) {
        check_add_error(findings, "registry", CHECK_PROBLEM, &err);
        check_add(findings, "subject", CHECK_SKIPPED, NULL, "it needs the registry");
        return;
    }
    check_add(findings, "registry", CHECK_OK, NULL, "the schema registry answers");
    for (guint i = 0; i < queries->len; i++)
        check_subject(findings, client, queries->pdata[i]);
}
