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

bool error_prefix(struct error *err, const char *subject)
{
    struct error cause = *err;

    error_set(err, cause.kind, "%s: %s", subject, cause.message);
    return error_hint(err, "%s", cause.hint);
}

bool error_name_outbox(struct error *err, const char *name)
{
    g_autofree char *subject = name ? g_strdup_printf("outbox \"%s\"", name) : NULL;

    return subject && error_prefix(err, subject);
}

bool error_is_locked_out(const struct error *err)
{
    return g_str_equal(err->code, "55P03");
}
