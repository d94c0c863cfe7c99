/* A schema from the registry, compiled once, and the values that are sent under it. No I/O. A schema never
 * changes, so any thread that holds a reference may use it. */
#pragma once

#include "base/error.h"
#include "base/event.h"
#include "base/settings.h"

struct schema;

struct schema_source {
    enum format format;
    int id;
    const char *text;
    const char *const *references; /* Avro: the texts that it refers to, each after its own; ended by NULL */
    const char *message;           /* Protobuf: the message that is sent; NULL for the first */
};

struct schema *schema_compile(const struct schema_source *source, struct error *err);
struct schema *schema_ref(struct schema *schema);
void schema_unref(struct schema *schema);

typedef struct schema schema_reference;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(schema_reference, schema_unref)

int schema_id(const struct schema *schema);

/* Replaces the content of `out` with the event's payload, as Confluent's clients expect it. The event is no
 * tombstone. A failure is the event's own fault; `err` names the field, and never its value. */
MUST_CHECK bool schema_encode(const struct schema *schema, const struct event *event, GString *out,
                              struct error *err);
