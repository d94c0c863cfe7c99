#include "sink/registry/fetch.h"

#include <string.h>

enum {
    MAX_REFERENCES = 1000
};

/* The schemas that one refers to, at any depth. */
struct references {
    struct registry_client *client;
    GHashTable *paths; /* that were asked for */
    GPtrArray *texts;  /* each after its own references */
};

static char *path_of(const struct query *query)
{
    if (query->id)
        return g_strdup_printf("/schemas/ids/%d", query->id);

    g_autofree char *subject = g_uri_escape_string(query->subject, NULL, FALSE);
    return query->version ? g_strdup_printf("/subjects/%s/versions/%d", subject, query->version)
                          : g_strdup_printf("/subjects/%s/versions/latest", subject);
}

static const char *text_of(const json_t *json, const char *member)
{
    return json_string_value(json_object_get(json, member));
}

/* 0 unless it can be an id or a version. */
static int number_of(const json_t *json, const char *member)
{
    json_int_t number = json_integer_value(json_object_get(json, member));

    return number > 0 && number <= INT32_MAX ? (int)number : 0;
}

static bool check_answer(const struct query *query, const json_t *answer, const char *what, struct error *err)
{
    const char *type = text_of(answer, "schemaType") ?: "AVRO";
    const char *wanted = query->format == FORMAT_AVRO       ? "AVRO"
                         : query->format == FORMAT_PROTOBUF ? "PROTOBUF"
                                                            : "JSON";

    if (!text_of(answer, "schema") || (!query->id && !number_of(answer, "id"))) {
        error_set(err, ERROR_UNAVAILABLE, "the answer at registry.url about %s has no schema or no id", what);
        return error_hint(err, "give the URL of a registry with Confluent's API");
    }
    if (strcmp(type, wanted) != 0) {
        error_set(err, ERROR_FAILED, "%s has the type %.20s in the schema registry, and the route needs %s",
                  what, type, wanted);
        return error_hint(err, "correct the route's format or subject");
    }
    return true;
}

static json_t *ask(struct registry_client *client, const struct query *query, struct error *err)
{
    g_autofree char *path = path_of(query);
    g_autofree char *what = query_describe(query);
    json_auto_t *answer = registry_client_get(client, path, what, err);

    return answer && check_answer(query, answer, what, err) ? g_steal_pointer(&answer) : NULL;
}

static bool follow(struct references *references, const json_t *from, struct error *err)
{
    const json_t *list = json_object_get(from, "references");

    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *reference = json_array_get(list, i);
        g_auto(owned_query) query = {.format = FORMAT_AVRO,
                                     .subject = g_strdup(text_of(reference, "subject") ?: ""),
                                     .version = number_of(reference, "version")};

        if (!g_hash_table_add(references->paths, path_of(&query)))
            continue;
        if (g_hash_table_size(references->paths) > MAX_REFERENCES)
            return error_set(err, ERROR_FAILED, "a schema refers to more than %d others", MAX_REFERENCES);

        json_auto_t *answer = ask(references->client, &query, err);
        if (!answer || !follow(references, answer, err))
            return false;
        g_ptr_array_add(references->texts, g_strdup(text_of(answer, "schema")));
    }
    return true;
}

static struct schema *compile(struct registry_client *client, const struct query *query, const json_t *answer,
                              int id, struct error *err)
{
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);

    if (query->format == FORMAT_AVRO && !follow(&(struct references){client, paths, texts}, answer, err))
        return NULL;
    g_ptr_array_add(texts, NULL);

    const struct schema_source source = {query->format, id, text_of(answer, "schema"),
                                         (const char *const *)texts->pdata, query->message};
    struct schema *schema = schema_compile(&source, err);

    if (!schema) {
        g_autofree char *what = query_describe(query);
        g_autofree char *prefix = g_strdup_printf("%s in the schema registry cannot be used", what);

        error_prefix(err, prefix);
        if (!*err->hint)
            error_hint(err, "register a version that mends this, or set the route's schema_version");
    }
    return schema;
}

struct schema *registry_fetch(struct registry_client *client, const struct query *query, struct schema *known,
                              struct error *err)
{
    json_auto_t *answer = ask(client, query, err);
    int id = query->id ?: number_of(answer, "id");
    struct schema *schema = NULL;

    if (answer)
        schema =
            known && schema_id(known) == id ? schema_ref(known) : compile(client, query, answer, id, err);
    if (!schema && query->id && err->kind == ERROR_FAILED)
        error_hint(err, "an event keeps the schema that it was first sent with: restore that schema and the "
                        "route, or cancel the event");
    return schema;
}
