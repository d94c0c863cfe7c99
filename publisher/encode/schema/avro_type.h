/* A compiled Avro schema, which avro_parse.c makes and the other files of Avro read. */
#pragma once

#include "encode/schema/avro.h"

#include <stdint.h>

enum avro_kind {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_RECORD,
    AVRO_ENUM,
    AVRO_FIXED,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_UNION,
};

enum avro_logical {
    AVRO_PLAIN,
    AVRO_DECIMAL,
    AVRO_UUID,
    AVRO_DATE,
    AVRO_TIME,
    AVRO_TIMESTAMP,
    AVRO_LOCAL_TIMESTAMP,
};

/* A record's field, a union's branch, or an enum's symbol. */
struct avro_part {
    char *name;
    const struct avro_type *type;
    char *fallback; /* a field's default as JSON text, or NULL */
};

struct avro_type {
    enum avro_kind kind;
    enum avro_logical logical;
    int64_t scale;                 /* the digits after the point: of a decimal, or of a time's seconds */
    int64_t precision;             /* of a decimal */
    int64_t size;                  /* of a fixed */
    const struct avro_type *items; /* of an array or a map */
    struct avro_part *parts;
    size_t part_count;
    GHashTable *parts_by_name;
};

struct avro {
    const struct avro_type *root;
    GPtrArray *types; /* owns them all, as they may refer to each other in circles */
};

/* avro_scalar.c: appends the JSON value at `at` as a type that holds no others. Returns NULL, or what is
 * wrong as the end of a sentence about the field. A default spells bytes in Avro's own way, and knows no
 * logical types. */
const char *avro_write_scalar(const struct avro_type *type, const char *at, bool is_default, GString *out);

/* Appends what the JSON string at `at` stands for. */
void avro_append_unquoted(const char *at, GString *out);

/* The part that the JSON string at `at` names, or NULL. It uses the room behind the content of `scratch`. */
const struct avro_part *avro_find_part(const struct avro_type *type, const char *at, GString *scratch);
