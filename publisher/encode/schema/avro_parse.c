/* Compiles an Avro schema. The registry has checked it, so this refuses only what it cannot use. */
#include "encode/schema/avro_type.h"

#include <jansson.h>
#include <string.h>

enum {
    UUID_BYTES = 16,
    MAX_FIXED_BYTES = 1 << 20,
};

struct parser {
    struct avro *avro;
    GHashTable *named; /* by full name */
    struct error *err;
};

static const char *const kind_names[] = {"null",   "boolean", "int",  "long",  "float", "double", "bytes",
                                         "string", "record",  "enum", "fixed", "array", "map"};

static const struct {
    const char *name;
    enum avro_kind kind;
    enum avro_logical logical;
    int scale;
} logical_types[] = {
    {"decimal", AVRO_BYTES, AVRO_DECIMAL, 0},
    {"decimal", AVRO_FIXED, AVRO_DECIMAL, 0},
    {"uuid", AVRO_STRING, AVRO_UUID, 0},
    {"uuid", AVRO_FIXED, AVRO_UUID, 0},
    {"date", AVRO_INT, AVRO_DATE, 0},
    {"time-millis", AVRO_INT, AVRO_TIME, 3},
    {"time-micros", AVRO_LONG, AVRO_TIME, 6},
    {"timestamp-millis", AVRO_LONG, AVRO_TIMESTAMP, 3},
    {"timestamp-micros", AVRO_LONG, AVRO_TIMESTAMP, 6},
    {"timestamp-nanos", AVRO_LONG, AVRO_TIMESTAMP, 9},
    {"local-timestamp-millis", AVRO_LONG, AVRO_LOCAL_TIMESTAMP, 3},
    {"local-timestamp-micros", AVRO_LONG, AVRO_LOCAL_TIMESTAMP, 6},
    {"local-timestamp-nanos", AVRO_LONG, AVRO_LOCAL_TIMESTAMP, 9},
};

static const struct avro_type *parse_type(struct parser *parser, const json_t *json, const char *space);

static const char *text_of(const json_t *json, const char *member)
{
    return json_string_value(json_object_get(json, member));
}

static void free_type(void *pointer)
{
    struct avro_type *type = pointer;

    for (size_t i = 0; i < type->part_count; i++) {
        g_free(type->parts[i].name);
        free(type->parts[i].fallback);
    }
    g_free(type->parts);
    g_clear_pointer(&type->parts_by_name, g_hash_table_unref);
    g_free(type);
}

static struct avro_type *add_type(struct parser *parser, enum avro_kind kind)
{
    struct avro_type *type = g_new0(struct avro_type, 1);

    type->kind = kind;
    g_ptr_array_add(parser->avro->types, type);
    return type;
}

static bool refuse(struct parser *parser, const char *problem)
{
    return error_set(parser->err, ERROR_FAILED, "%s", problem);
}

static bool add_parts(struct parser *parser, struct avro_type *type, const json_t *list)
{
    type->part_count = json_array_size(list);
    type->parts = g_new0(struct avro_part, type->part_count);
    type->parts_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    return json_is_array(list) || refuse(parser, "a record has no fields, or an enum no symbols");
}

static bool name_part(struct parser *parser, struct avro_type *type, size_t index, const char *name)
{
    struct avro_part *part = &type->parts[index];

    part->name = g_strdup(name);
    return (name && g_hash_table_insert(type->parts_by_name, part->name, part)) ||
           refuse(parser, "a field or a symbol has no name, or the name of another");
}

static bool parse_fields(struct parser *parser, struct avro_type *type, const json_t *fields,
                         const char *space)
{
    if (!add_parts(parser, type, fields))
        return false;
    for (size_t i = 0; i < type->part_count; i++) {
        const json_t *field = json_array_get(fields, i);

        type->parts[i].fallback = json_dumps(json_object_get(field, "default"), JSON_ENCODE_ANY);
        if (!name_part(parser, type, i, text_of(field, "name")) ||
            !(type->parts[i].type = parse_type(parser, json_object_get(field, "type"), space)))
            return false;
    }
    return true;
}

static bool parse_symbols(struct parser *parser, struct avro_type *type, const json_t *symbols)
{
    if (!add_parts(parser, type, symbols))
        return false;
    for (size_t i = 0; i < type->part_count; i++)
        if (!name_part(parser, type, i, json_string_value(json_array_get(symbols, i))))
            return false;
    return true;
}

static bool parse_branches(struct parser *parser, struct avro_type *type, const json_t *list,
                           const char *space)
{
    add_parts(parser, type, list);
    for (size_t i = 0; i < type->part_count; i++) {
        if (!(type->parts[i].type = parse_type(parser, json_array_get(list, i), space)))
            return false;
        if (type->parts[i].type->kind == AVRO_UNION)
            return refuse(parser, "a union is a branch of another");
    }
    return true;
}

static char *full_name(const char *name, const char *space)
{
    return strchr(name, '.') || !*space ? g_strdup(name + (*name == '.'))
                                        : g_strconcat(space, ".", name, NULL);
}

/* The name is known before the fields are read, so that they can refer to it. */
static bool parse_named(struct parser *parser, struct avro_type *type, const json_t *json, const char *space)
{
    if (!text_of(json, "name"))
        return refuse(parser, "a record, an enum or a fixed has no name");

    char *name = full_name(text_of(json, "name"), text_of(json, "namespace") ?: space);
    g_autofree char *own_space = g_strndup(name, (size_t)((strrchr(name, '.') ?: name) - name));
    const json_t *size = json_object_get(json, "size");

    g_hash_table_replace(parser->named, name, type);
    if (type->kind == AVRO_RECORD)
        return parse_fields(parser, type, json_object_get(json, "fields"), own_space);
    if (type->kind == AVRO_ENUM)
        return parse_symbols(parser, type, json_object_get(json, "symbols"));
    type->size = json_is_integer(size) ? json_integer_value(size) : -1;
    return (type->size >= 0 && type->size <= MAX_FIXED_BYTES) || refuse(parser, "a fixed has no usable size");
}

/* As the specification says, a logical type that is unknown or wrong is ignored. */
static void parse_logical(struct avro_type *type, const json_t *json)
{
    for (size_t i = 0; i < G_N_ELEMENTS(logical_types); i++) {
        if (logical_types[i].kind == type->kind &&
            !g_strcmp0(logical_types[i].name, text_of(json, "logicalType"))) {
            type->logical = logical_types[i].logical;
            type->scale = logical_types[i].scale;
        }
    }
    if (type->logical == AVRO_DECIMAL) {
        type->precision = json_integer_value(json_object_get(json, "precision"));
        type->scale = json_integer_value(json_object_get(json, "scale"));
        if (type->precision < 1 || type->precision > INT32_MAX || type->scale < 0 ||
            type->scale > type->precision)
            type->logical = AVRO_PLAIN;
    }
    if (type->logical == AVRO_UUID && type->kind == AVRO_FIXED && type->size != UUID_BYTES)
        type->logical = AVRO_PLAIN;
}

static const struct avro_type *parse_definition(struct parser *parser, enum avro_kind kind,
                                                const json_t *json, const char *space)
{
    struct avro_type *type = add_type(parser, kind);
    bool is_read = true;

    if (kind == AVRO_UNION) {
        is_read = parse_branches(parser, type, json, space);
    } else if (kind == AVRO_ARRAY || kind == AVRO_MAP) {
        type->items = parse_type(parser, json_object_get(json, kind == AVRO_MAP ? "values" : "items"), space);
        is_read = type->items != NULL;
    } else if (kind >= AVRO_RECORD) {
        is_read = parse_named(parser, type, json, space);
    }
    parse_logical(type, json);
    return is_read ? type : NULL;
}

static const struct avro_type *find_named(struct parser *parser, const char *name, const char *space)
{
    g_autofree char *full = full_name(name, space);
    const struct avro_type *type =
        g_hash_table_lookup(parser->named, full) ?: g_hash_table_lookup(parser->named, name);

    if (!type)
        error_set(parser->err, ERROR_FAILED, "the type \"%.200s\" is neither defined nor referred to", full);
    return type;
}

/* The recursion is bounded by the depth that jansson reads. */
static const struct avro_type *parse_type(struct parser *parser, const json_t *json, const char *space)
{
    const char *name = json_string_value(json) ?: text_of(json, "type");

    if (json_is_array(json))
        return parse_definition(parser, AVRO_UNION, json, space);
    if (!name && json_is_object(json))
        return parse_type(parser, json_object_get(json, "type"), space);
    if (!name) {
        refuse(parser, "a type is missing");
        return NULL;
    }
    for (enum avro_kind kind = 0; kind < (json_is_object(json) ? AVRO_UNION : AVRO_RECORD); kind++)
        if (strcmp(name, kind_names[kind]) == 0)
            return parse_definition(parser, kind, json, space);
    return find_named(parser, name, space);
}

static bool parse_text(struct parser *parser, const char *text)
{
    json_error_t error;
    json_auto_t *json = json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);

    if (!json)
        return error_set(parser->err, ERROR_FAILED, "its JSON cannot be read: %s", error.text);
    parser->avro->root = parse_type(parser, json, "");
    return parser->avro->root != NULL;
}

struct avro *avro_parse(const char *text, const char *const *references, struct error *err)
{
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct parser parser = {g_new0(struct avro, 1), named, err};
    bool is_read = true;

    parser.avro->types = g_ptr_array_new_with_free_func(free_type);
    for (; is_read && references && *references; references++)
        is_read = parse_text(&parser, *references);
    if (is_read && parse_text(&parser, text))
        return parser.avro;
    avro_free(parser.avro);
    return NULL;
}

void avro_free(struct avro *avro)
{
    if (!avro)
        return;
    g_ptr_array_unref(avro->types);
    g_free(avro);
}
