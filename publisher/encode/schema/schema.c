#include "encode/schema/schema.h"

#include "encode/json_text.h"
#include "encode/schema/avro.h"
#include "encode/schema/protobuf.h"

#include <assert.h>

struct schema {
    int id;
    GString *frame;    /* what comes before each value */
    struct avro *avro; /* NULL if payloads go as they are */
};

static void clear(void *pointer)
{
    struct schema *schema = pointer;

    g_string_free(schema->frame, TRUE);
    avro_free(schema->avro);
}

struct schema *schema_compile(const struct schema_source *source, struct error *err)
{
    g_autoptr(schema_reference) schema = g_atomic_rc_box_new0(struct schema);
    const guint32 id = GUINT32_TO_BE((guint32)source->id);

    schema->id = source->id;
    schema->frame = g_string_new_len("", 1);
    g_string_append_len(schema->frame, (const char *)&id, sizeof id);
    if (source->format == FORMAT_AVRO && !(schema->avro = avro_parse(source->text, source->references, err)))
        return NULL;
    if (source->format == FORMAT_PROTOBUF &&
        !protobuf_append_indexes(source->text, source->message, schema->frame, err))
        return NULL;
    return g_steal_pointer(&schema);
}

struct schema *schema_ref(struct schema *schema)
{
    return g_atomic_rc_box_acquire(schema);
}

void schema_unref(struct schema *schema)
{
    if (schema)
        g_atomic_rc_box_release_full(schema, clear);
}

int schema_id(const struct schema *schema)
{
    return schema->id;
}

static bool is_json(const struct event *event)
{
    const char *end = json_skip_value(json_skip_space(event->value));

    return end && json_skip_space(end) == event->value + event->value_size &&
           (event->value_is_json || g_utf8_validate_len(event->value, event->value_size, NULL));
}

bool schema_encode(const struct schema *schema, const struct event *event, GString *out, struct error *err)
{
    assert(event->value);
    g_string_append_len(g_string_truncate(out, 0), schema->frame->str, (gssize)schema->frame->len);
    if (!schema->avro) {
        g_string_append_len(out, event->value, (gssize)event->value_size);
        return true;
    }
    if (!is_json(event))
        return error_set(err, ERROR_FAILED, "Avro needs a payload that is JSON, at most %d levels deep",
                         JSON_MAX_DEPTH);
    if (avro_write(schema->avro, event->value, event->value_size, out, err))
        return true;

    g_autofree char *subject = g_strdup_printf("does not fit schema %d", schema->id);
    return error_prefix(err, subject);
}
