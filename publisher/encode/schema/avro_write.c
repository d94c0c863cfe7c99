/* Walks JSON text and an Avro type together: records, arrays, maps and unions. */
#include "encode/schema/avro_type.h"

#include "encode/json_text.h"
#include "encode/schema/varint.h"

#include <string.h>

enum {
    MAX_NAME_BYTES = 64,
    MAX_PATH_BYTES = 400,

    /* Effort is counted in bytes that are read, so that no payload keeps a worker for long. */
    BASE_EFFORT = 32 << 20,
    EFFORT_PER_BYTE = 64,
    RECORD_EFFORT = 64,
};

struct writer {
    GString *out;
    int64_t effort; /* what is left */
    int depth;      /* of records, which defaults can nest without end */
    bool is_default;

    /* After a failure. The path grows at its front as the calls return. */
    const char *problem;
    GString *path;
};

static bool write_value(struct writer *writer, const struct avro_type *type, const char *at);

static bool misfit(struct writer *writer, const char *problem)
{
    writer->problem = problem;
    writer->path = writer->path ? g_string_truncate(writer->path, 0) : g_string_new(NULL);
    return false;
}

static bool in_field(struct writer *writer, const char *name)
{
    g_string_prepend_c(g_string_prepend(writer->path, name), '.');
    return false;
}

/* These step through a well-formed object or array. The first item is after the bracket at `at`; the next one
 * is after the value at `at`. After the last they give the closing bracket. */
static const char *first_item(const char *at)
{
    return json_skip_space(at + 1);
}

static const char *next_item(const char *at)
{
    at = json_skip_space(json_skip_value(at));
    return *at == ',' ? json_skip_space(at + 1) : at;
}

static const char *value_of_member(const char *name)
{
    return json_skip_space(json_skip_space(json_skip_value(name)) + 1);
}

/* A name that no field could have may be data, and is not repeated. */
static bool refuse_member(struct writer *writer, const char *at)
{
    size_t size = strspn(at + 1, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");

    if (at[1 + size] != '"' || size == 0 || size > MAX_NAME_BYTES || g_ascii_isdigit(at[1]))
        return misfit(writer, "has a member that is not in the schema");

    g_autofree char *name = g_strndup(at + 1, size);
    misfit(writer, "is not in the schema");
    return in_field(writer, name);
}

/* Nothing is lost: a member that the record has no field for is refused, not left out. */
static bool find_members(struct writer *writer, const struct avro_type *type, const char *at,
                         const char **values)
{
    for (at = first_item(at); *at != '}';) {
        const struct avro_part *field = avro_find_part(type, at, writer->out);
        const char *value = value_of_member(at);
        const char *next = next_item(value);

        writer->effort -= next - at;
        if (!field)
            return refuse_member(writer, at);
        values[field - type->parts] = value;
        at = next;
    }
    return true;
}

static bool is_spent(const struct writer *writer)
{
    return writer->effort < 0;
}

static bool write_absent(struct writer *writer, const struct avro_part *field)
{
    const char *text = field->fallback ?: "null";
    bool was_default = writer->is_default;

    writer->effort -= (int64_t)strlen(text);
    writer->is_default = true;
    bool is_written = write_value(writer, field->type, text);

    writer->is_default = was_default;
    return is_written || misfit(writer, field->fallback ? "is missing, and its default does not fit its type"
                                                        : "is missing");
}

static bool write_record(struct writer *writer, const struct avro_type *type, const char *at)
{
    writer->effort -= RECORD_EFFORT + (int64_t)type->part_count;
    if (is_spent(writer) || writer->depth > JSON_MAX_DEPTH)
        return misfit(writer, "is nested too deeply");
    const char **values = g_new0(const char *, type->part_count + 1);
    bool fits = find_members(writer, type, at, values);

    writer->depth++;
    for (size_t i = 0; fits && i < type->part_count; i++) {
        const struct avro_part *field = &type->parts[i];

        fits = (values[i] ? write_value(writer, field->type, values[i]) : write_absent(writer, field)) ||
               in_field(writer, field->name);
    }
    writer->depth--;
    g_free(values);
    return fits;
}

/* An array or a map is one block of items, and then an empty one. */
static bool write_items(struct writer *writer, const struct avro_type *type, const char *at)
{
    static const struct avro_type key = {.kind = AVRO_STRING};
    size_t start = writer->out->len;
    int64_t count = 0;

    for (at = first_item(at); *at != ']' && *at != '}'; count++) {
        const char *value = type->kind == AVRO_MAP ? value_of_member(at) : at;

        if (type->kind == AVRO_MAP)
            avro_write_scalar(&key, at, false, writer->out);
        if (!write_value(writer, type->items, value)) {
            char step[sizeof "[9223372036854775807]"];

            g_snprintf(step, sizeof step, "[%" G_GINT64_FORMAT "]", count);
            g_string_prepend(writer->path, type->kind == AVRO_MAP ? "[*]" : step);
            return false;
        }
        const char *next = next_item(value);

        writer->effort -= next - at;
        at = next;
    }
    if (count > 0)
        varint_insert(writer->out, start, count);
    varint_append(writer->out, 0);
    return true;
}

/* Whether a value that begins so is worth trying as that type. */
static bool may_fit(const struct avro_type *type, char first)
{
    if (type->kind == AVRO_RECORD || type->kind == AVRO_MAP)
        return first == '{';
    if (type->kind == AVRO_ARRAY)
        return first == '[';
    return (type->kind == AVRO_NULL) == (first == 'n') && first != '{' && first != '[';
}

enum {
    RANKS = 3
};

/* Types that would round a number, or take text for something else, come last. */
static int rank_of(const struct avro_type *type)
{
    if (type->kind == AVRO_FLOAT)
        return 2;
    return type->kind == AVRO_DOUBLE ||
           ((type->kind == AVRO_BYTES || type->kind == AVRO_FIXED) && type->logical == AVRO_PLAIN);
}

/* The value takes the first branch that it fits. If only one could have been meant, its failure stands. */
static bool write_union(struct writer *writer, const struct avro_type *type, const char *at)
{
    size_t start = writer->out->len;
    int tried = 0;

    for (int rank = 0; rank < RANKS; rank++) {
        for (size_t i = 0; i < type->part_count; i++) {
            const struct avro_type *branch = type->parts[i].type;

            if (!may_fit(branch, *at) || rank != (writer->is_default ? 0 : rank_of(branch)))
                continue;
            varint_append(g_string_truncate(writer->out, start), (int64_t)i);
            if (write_value(writer, branch, at))
                return true;
            if (is_spent(writer))
                return false;
            tried++;
        }
    }
    return tried != 1 && misfit(writer, "fits no branch of its union");
}

static bool write_value(struct writer *writer, const struct avro_type *type, const char *at)
{
    switch (type->kind) {
    case AVRO_UNION:
        return write_union(writer, type, at);
    case AVRO_RECORD:
        return *at == '{' ? write_record(writer, type, at) : misfit(writer, "must be an object");
    case AVRO_MAP:
        return *at == '{' ? write_items(writer, type, at) : misfit(writer, "must be an object");
    case AVRO_ARRAY:
        return *at == '[' ? write_items(writer, type, at) : misfit(writer, "must be an array");
    default: {
        const char *problem = avro_write_scalar(type, at, writer->is_default, writer->out);

        return !problem || misfit(writer, problem);
    }
    }
}

bool avro_write(const struct avro *avro, const char *json, size_t size, GString *out, struct error *err)
{
    struct writer writer = {.out = out, .effort = BASE_EFFORT + EFFORT_PER_BYTE * (int64_t)size};
    bool fits = write_value(&writer, avro->root, json_skip_space(json));
    g_autoptr(GString) path = writer.path;

    if (fits)
        return true;
    if (is_spent(&writer))
        return error_set(err, ERROR_FAILED, "the payload nests records or unions too deeply");
    if (path->len == 0)
        return error_set(err, ERROR_FAILED, "the payload %s", writer.problem);
    return error_set(err, ERROR_FAILED, "the field %.*s%s %s", MAX_PATH_BYTES,
                     path->str + (*path->str == '.'), path->len > MAX_PATH_BYTES ? "..." : "",
                     writer.problem);
}
