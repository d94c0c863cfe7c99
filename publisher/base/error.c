#include "base/error.h"

bool error_set(struct error *err, enum error_kind kind, const char *format, ...)
{
    /* Built aside, so that the arguments may point into `err`. */
    struct error fresh = {.kind = kind};
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *err = fresh;
    return false;
}

bool error_hint(struct error *err, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(err->hint, sizeof err->hint, format, arguments);
    va_end(arguments);
    return false;
}

char *error_text(const struct error *err)
{
    return g_strconcat(err->message, *err->hint ? "; hint: " : "", err->hint, NULL);
}
