#include "base/reason.h"

#include <glib.h>
#include <string.h>

char *reason_of_response(long status, const char *excerpt)
{
    return g_strdup_printf("HTTP %ld%s%s%s", status, status / 100 == 3 ? " (redirects are not followed)" : "",
                           *excerpt ? ": " : "", excerpt);
}

char *reason_without_response(const char *text)
{
    static const char mark[] = "HTTP ";

    for (const char *at = text; at && (at = strstr(at, mark)); at++)
        if (g_ascii_isdigit(at[strlen(mark)]))
            return g_strndup(text, (size_t)(strchrnul(at, ':') - text));
    return g_strdup(text);
}
