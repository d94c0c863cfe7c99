#include "encode/key.h"

#include <string.h>

static bool is_hex(const char *digits)
{
    size_t count = strspn(digits, "0123456789abcdef");

    return count > 0 && count % 2 == 0 && !digits[count];
}

const char *key_decode(enum key_format format, const char *key, GString *buffer, size_t *size)
{
    if (format != KEY_FORMAT_BYTES || !key || !g_str_has_prefix(key, KEY_HEX_PREFIX) ||
        !is_hex(key + strlen(KEY_HEX_PREFIX))) {
        *size = key ? strlen(key) : 0;
        return key;
    }
    g_string_truncate(buffer, 0);
    for (const char *at = key + strlen(KEY_HEX_PREFIX); *at; at += 2)
        g_string_append_c(buffer, (char)(g_ascii_xdigit_value(at[0]) * 16 + g_ascii_xdigit_value(at[1])));
    *size = buffer->len;
    return buffer->str;
}
