/* Writes the Avro types that hold no others. A string's text is first put at the end of the output, and then
 * replaced by what it stands for. */
#include "encode/schema/avro_type.h"

#include "encode/json_text.h"
#include "encode/schema/number.h"
#include "encode/schema/time_text.h"
#include "encode/schema/varint.h"

#include <math.h>
#include <string.h>

enum {
    MAX_DECIMAL_DIGITS = 1000, /* the most that PostgreSQL lets a column declare */
    EXACT_FLOAT = 1 << 24,     /* no smaller whole number is rounded */
};

static bool is_number(const char *at)
{
    return *at == '-' || g_ascii_isdigit(*at);
}

void avro_append_unquoted(const char *at, GString *out)
{
    const char *stop = at + 1 + strcspn(at + 1, "\"\\");
    size_t start = out->len;

    if (*stop == '"') {
        g_string_append_len(out, at + 1, stop - at - 1);
    } else {
        g_string_set_size(out, start + (size_t)(json_skip_value(at) - at));
        g_string_truncate(out, (size_t)(json_unquote(at, out->str + start) - out->str));
    }
}

/* The text of the string at `at`, until `scratch` is next written to. Any other value, and a string with a
 * zero byte, gives text that is no name, number or time. */
static const char *peek_text(const char *at, GString *scratch)
{
    size_t start = scratch->len;

    if (*at != '"')
        return "?";
    g_string_append_c(scratch, '\0');
    avro_append_unquoted(at, scratch);
    const char *text = scratch->str + start + 1;
    bool is_whole = text + strlen(text) == scratch->str + scratch->len;

    g_string_truncate(scratch, start);
    return is_whole ? text : "?";
}

const struct avro_part *avro_find_part(const struct avro_type *type, const char *at, GString *scratch)
{
    return g_hash_table_lookup(type->parts_by_name, peek_text(at, scratch));
}

static const char *read_time(const struct avro_type *type, const char *text, int64_t *value)
{
    if (type->logical == AVRO_DATE)
        return time_read_date(text, value) ? NULL : "must be a date, as YYYY-MM-DD";
    if (type->logical == AVRO_TIME)
        return time_read_clock(text, (int)type->scale, value) ? NULL : "must be a time, as HH:MM:SS";
    if (time_read_timestamp(text, (int)type->scale, type->logical == AVRO_TIMESTAMP, value))
        return NULL;
    return type->logical == AVRO_TIMESTAMP
               ? "must be a timestamp in its type's range, as YYYY-MM-DDTHH:MM:SS with Z or an offset"
               : "must be a timestamp in its type's range, as YYYY-MM-DDTHH:MM:SS without an offset";
}

static const char *read_whole(const struct avro_type *type, const char *at, int64_t *value)
{
    if (!is_number(at))
        return "must be a whole number";
    const struct number number = number_read(at);

    if (number.exponent < 0)
        return "must be a whole number";
    if (!number_to_long(&number, value) || (type->kind == AVRO_INT && *value != (int32_t)*value))
        return type->kind == AVRO_INT ? "is beyond the range of an int" : "is beyond the range of a long";
    return NULL;
}

static const char *write_whole(const struct avro_type *type, const char *at, GString *out)
{
    int64_t value = 0;
    const char *problem = type->logical && !is_number(at) ? read_time(type, peek_text(at, out), &value)
                                                          : read_whole(type, at, &value);

    varint_append(out, value);
    return problem;
}

/* Digits: a fraction is rounded, as that is what these types are for. A whole number, which may be an id, is
 * not. */
static const char *write_real(const struct avro_type *type, const char *at, GString *out)
{
    static const char *const specials[] = {"NaN", "Infinity", "-Infinity", NULL};
    const char *text = is_number(at) ? at : peek_text(at, out);

    if (!is_number(at) && !g_strv_contains(specials, text))
        return "must be a number";
    double value = g_ascii_strtod(text, NULL);

    if (type->kind == AVRO_FLOAT)
        value = (float)value;
    if (is_number(at) && fabs(value) >= EXACT_FLOAT) {
        const struct number number = number_read(at);

        if (isinf(value) || (number.exponent >= 0 && !number_survives_as(&number, value)))
            return type->kind == AVRO_FLOAT ? "has more digits than a float holds"
                                            : "has more digits than a double holds";
    }
    const union {
        float value;
        guint32 bits;
    } narrow = {(float)value};
    const union {
        double value;
        guint64 bits;
    } wide = {value};
    const guint64 bytes = GUINT64_TO_LE(type->kind == AVRO_FLOAT ? narrow.bits : wide.bits);

    g_string_append_len(out, (const char *)&bytes, type->kind == AVRO_FLOAT ? sizeof narrow : sizeof wide);
    return NULL;
}

/* Digits: a decimal is never rounded. */
static const char *append_decimal(const struct avro_type *type, const char *at, GString *out)
{
    g_autofree char *quoted = is_number(at) ? NULL : g_strdup(peek_text(at, out));
    const char *end = quoted && is_number(quoted) ? json_skip_value(quoted) : NULL;
    size_t start = out->len;

    if (quoted && (!end || *end))
        return "must be a number, or a string that holds one";
    struct number number = number_read(quoted ?: at);

    number.exponent += number.count ? type->scale : 0;
    if (number.exponent < 0)
        return "has more digits after the point than its decimal's scale";
    if (number.count + number.exponent > MIN(type->precision, MAX_DECIMAL_DIGITS))
        return "has more digits than its decimal's precision";
    number_append_bytes(&number, out);

    size_t size = out->len - start;
    if (type->kind == AVRO_FIXED && (int64_t)size < type->size) {
        size_t padding = (size_t)type->size - size;
        char *bytes = g_string_set_size(out, out->len + padding)->str + start;

        memmove(bytes + padding, bytes, size);
        memset(bytes, bytes[padding] & 0x80 ? 0xff : 0, padding);
    }
    return NULL;
}

/* Each of these decodes `text` into `out`, which may be the same place, and returns the end, or NULL. */
static char *decode_hex(const char *text, char *out)
{
    for (; *text; text += 2) {
        if (!g_ascii_isxdigit(text[0]) || !g_ascii_isxdigit(text[1]))
            return NULL;
        *out++ = (char)(g_ascii_xdigit_value(text[0]) * 16 + g_ascii_xdigit_value(text[1]));
    }
    return out;
}

static char *without(char *text, char unwanted)
{
    char *end = text;

    for (const char *at = text; *at; at++)
        if (*at != unwanted)
            *end++ = *at;
    *end = '\0';
    return text;
}

/* PostgreSQL breaks base64 into lines. GLib would pass over anything else that does not belong there. */
static char *decode_base64(char *text)
{
    size_t letters = strspn(without(text, '\n'), G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/");
    size_t padding = strspn(text + letters, "=");
    gsize size = 0;

    if (text[letters + padding] || padding > 2 || (letters + padding) % 4 != 0)
        return NULL;
    if (letters > 0)
        g_base64_decode_inplace(text, &size);
    return text + size;
}

static char *decode_latin1(char *text, const char *end)
{
    char *out = text;

    for (const char *at = text, *next; at < end; at = next) {
        gunichar character = g_utf8_get_char(at);

        if (character > 0xff)
            return NULL;
        next = g_utf8_next_char(at);
        *out++ = (char)character;
    }
    return out;
}

static const char *append_bytes(const struct avro_type *type, const char *at, bool is_default, GString *out)
{
    size_t start = out->len;
    char *end = NULL;

    if (*at == '"')
        avro_append_unquoted(at, out);
    char *text = out->str + start;
    bool is_text = *at == '"' && start + strlen(text) == out->len;

    if (is_default)
        end = *at == '"' ? decode_latin1(text, out->str + out->len) : NULL;
    else if (is_text && type->logical == AVRO_UUID)
        end = g_uuid_string_is_valid(text) ? decode_hex(without(text, '-'), text) : NULL;
    else if (is_text)
        end = g_str_has_prefix(text, "\\x") ? decode_hex(text + 2, text) : decode_base64(text);
    if (!end)
        return type->logical == AVRO_UUID ? "must be a UUID"
                                          : "must be a string of base64, or of \\x and hex";
    g_string_truncate(out, (size_t)(end - out->str));
    return NULL;
}

static const char *write_bytes(const struct avro_type *type, const char *at, bool is_default, GString *out)
{
    size_t start = out->len;
    const char *problem = type->logical == AVRO_DECIMAL && (!is_default || is_number(at))
                              ? append_decimal(type, at, out)
                              : append_bytes(type, at, is_default, out);
    int64_t size = (int64_t)(out->len - start);

    if (type->kind == AVRO_BYTES)
        varint_insert(out, start, size);
    else if (!problem && size != type->size)
        return "does not have the size of its fixed";
    return problem;
}

static const char *write_string(const struct avro_type *type, const char *at, bool is_default, GString *out)
{
    size_t start = out->len;

    if (type->logical == AVRO_UUID && !is_default && !g_uuid_string_is_valid(peek_text(at, out)))
        return "must be a UUID";
    if (*at != '"')
        return "must be a string";
    avro_append_unquoted(at, out);
    varint_insert(out, start, (int64_t)(out->len - start));
    return NULL;
}

static const char *write_symbol(const struct avro_type *type, const char *at, GString *out)
{
    const struct avro_part *symbol = avro_find_part(type, at, out);

    if (!symbol)
        return "must be one of its enum's symbols";
    varint_append(out, symbol - type->parts);
    return NULL;
}

const char *avro_write_scalar(const struct avro_type *type, const char *at, bool is_default, GString *out)
{
    switch (type->kind) {
    case AVRO_NULL:
        return *at == 'n' ? NULL : "must be null";
    case AVRO_BOOLEAN:
        g_string_append_c(out, *at == 't');
        return *at == 't' || *at == 'f' ? NULL : "must be true or false";
    case AVRO_INT:
    case AVRO_LONG:
        return write_whole(type, at, out);
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        return write_real(type, at, out);
    case AVRO_STRING:
        return write_string(type, at, is_default, out);
    case AVRO_ENUM:
        return write_symbol(type, at, out);
    default:
        return write_bytes(type, at, is_default, out);
    }
}
