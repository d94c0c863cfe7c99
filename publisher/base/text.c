#include "base/text.h"

#include <glib.h>
#include <stdbool.h>

static bool disturbs_display(gunichar c)
{
    return g_unichar_iscntrl(c) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

char *text_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *shown = g_string_new(NULL);

    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);

        if (c == '\n')
            g_string_append(shown, "\\n");
        else if (disturbs_display(c))
            g_string_append_printf(shown, "\\u%04x", c);
        else
            g_string_append_unichar(shown, c);
    }
    return g_string_free(shown, FALSE);
}

char *text_cut(const char *text, size_t max_characters)
{
    char *valid = g_utf8_make_valid(text, -1);

    if ((size_t)g_utf8_strlen(valid, -1) > max_characters)
        *g_utf8_offset_to_pointer(valid, (glong)max_characters) = '\0';
    return valid;
}
