#include "encode/json_text.h"

#include <string.h>

static const char escape_letters[] = "\"\\/bfnrt";
static const char escape_meanings[] = "\"\\/\b\f\n\r\t";

const char *json_skip_space(const char *at)
{
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
        at++;
    return at;
}

/* The UTF-16 unit of the \uXXXX at `at`, or -1. */
static int escaped_unit(const char *at)
{
    int unit = 0;

    if (at[0] != '\\' || at[1] != 'u')
        return -1;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit(at[i]))
            return -1;
        unit = unit * 16 + g_ascii_xdigit_value(at[i]);
    }
    return unit;
}

static const char *skip_string(const char *at)
{
    if (*at++ != '"')
        return NULL;
    while (*at != '"') {
        if ((unsigned char)*at < ' ')
            return NULL;
        if (*at != '\\')
            at++;
        else if (at[1] && strchr(escape_letters, at[1]))
            at += 2;
        else if (escaped_unit(at) >= 0)
            at += 6;
        else
            return NULL;
    }
    return at + 1;
}

static const char *skip_digits(const char *at)
{
    if (!g_ascii_isdigit(*at))
        return NULL;
    while (g_ascii_isdigit(*at))
        at++;
    return at;
}

static const char *skip_number(const char *at)
{
    at += *at == '-';
    at = *at == '0' ? at + 1 : skip_digits(at);
    if (at && *at == '.')
        at = skip_digits(at + 1);
    if (at && (*at == 'e' || *at == 'E'))
        at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

static const char *skip_scalar(const char *at)
{
    if (*at == '"')
        return skip_string(at);
    if (!g_ascii_isalpha(*at))
        return skip_number(at);
    if (strncmp(at, "true", 4) == 0 || strncmp(at, "null", 4) == 0)
        return at + 4;
    return strncmp(at, "false", 5) == 0 ? at + 5 : NULL;
}

static const char *skip_name(const char *at)
{
    at = skip_string(at);
    if (!at)
        return NULL;
    at = json_skip_space(at);
    return *at == ':' ? json_skip_space(at + 1) : NULL;
}

/* The recursion is bounded by JSON_MAX_DEPTH. */
static const char *skip_nested(const char *at, int depth)
{
    if (*at != '{' && *at != '[')
        return skip_scalar(at);
    if (depth == JSON_MAX_DEPTH)
        return NULL;

    const char closer = *at == '{' ? '}' : ']';
    at = json_skip_space(at + 1);
    if (*at == closer)
        return at + 1;
    for (;;) {
        at = closer == '}' ? skip_name(at) : at;
        at = at ? skip_nested(at, depth + 1) : NULL;
        if (!at)
            return NULL;
        at = json_skip_space(at);
        if (*at != ',')
            return *at == closer ? at + 1 : NULL;
        at = json_skip_space(at + 1);
    }
}

const char *json_skip_value(const char *at)
{
    return skip_nested(at, 0);
}

bool json_is_document(const char *text, size_t size)
{
    const char *start = json_skip_space(text);
    const char *end = *start == '{' || *start == '[' ? json_skip_value(start) : NULL;

    return end && json_skip_space(end) == text + size && g_utf8_validate_len(text, size, NULL);
}

/* Reads one \uXXXX, or two that make a surrogate pair. */
static gunichar take_escaped_character(const char **at)
{
    int unit = escaped_unit(*at);

    *at += 6;
    if (unit < 0xd800 || unit > 0xdfff)
        return (gunichar)unit;

    int low = escaped_unit(*at);
    if (unit > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return 0xfffd;
    *at += 6;
    return (gunichar)(0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00));
}

char *json_unquote(const char *at, char *out)
{
    for (at++; *at != '"';) {
        if (*at != '\\') {
            *out++ = *at++;
        } else if (at[1] == 'u') {
            out += g_unichar_to_utf8(take_escaped_character(&at), out);
        } else {
            *out++ = escape_meanings[strchr(escape_letters, at[1]) - escape_letters];
            at += 2;
        }
    }
    return out;
}

void json_append_quoted(GString *out, const char *text, size_t size)
{
    g_string_append_c(out, '"');
    for (const char *at = text; at < text + size; at++) {
        if ((unsigned char)*at < ' ') {
            g_string_append_printf(out, "\\u%04x", (unsigned)*at);
            continue;
        }
        if (*at == '"' || *at == '\\')
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at);
    }
    g_string_append_c(out, '"');
}
