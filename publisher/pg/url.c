#include "pg/url.h"

#include <libpq-fe.h>
#include <string.h>

/* An unescaped "@" or "/" in a URL's password moves the rest of it into the host, port or database. */
static bool holds_stray_password(const PQconninfoOption *option, bool is_url)
{
    const char *value = option->val ? option->val : "";

    if (strcmp(option->keyword, "port") == 0)
        return value[strspn(value, G_CSET_DIGITS ", ")] != '\0';
    if (strcmp(option->keyword, "host") == 0)
        return *value && *value != '/' && strpbrk(value + 1, "@;");
    return is_url && strcmp(option->keyword, "dbname") == 0 && strchr(value, '@');
}

static bool is_well_formed(const char *url)
{
    /* libpq takes a bare word for a database's name. */
    if (!strpbrk(url, "=:@"))
        return true;
    /* Once decoded, a host with a second "@" could pass for a socket's directory. */
    if (g_regex_match_simple("^postgres(ql)?://[^@/]*@[^/?]+@", url, G_REGEX_RAW, 0))
        return false;
    PQconninfoOption *parsed = PQconninfoParse(url, NULL);
    bool sound = parsed != NULL;
    bool has_raw_at = g_str_has_prefix(url, "postgres") && strchr(url, '@');

    for (const PQconninfoOption *option = parsed; sound && option->keyword; option++)
        sound = !holds_stray_password(option, has_raw_at);
    PQconninfoFree(parsed);
    return sound;
}

/* Gives the URL to use as the hint, if `url` is one that another client takes. */
static bool advise(const char *url, struct error *err)
{
    struct url_advice advice = {0};
    bool advised =
        url_advise(url, &advice) && is_well_formed(advice.url) && strlen(advice.hint) < sizeof err->hint;

    if (advised)
        error_hint(err, "%s", advice.hint);
    g_free(advice.url);
    g_free(advice.hint);
    return advised;
}

bool url_check(const char *url, struct error *err)
{
    if (is_well_formed(url))
        return true;
    error_set(err, ERROR_USAGE, "database.url is not a connection string that libpq can read");
    if (advise(url, err))
        return false;
    if (g_str_has_prefix(url, "postgresql://") || g_str_has_prefix(url, "postgres://"))
        return error_hint(err, "write @ / %% and space in a password as %%40 %%2F %%25 and %%20, and after "
                               "\"?\" give only libpq's parameters, such as sslmode");
    return error_hint(err, "write postgresql://user:password@host:5432/database, or \"host=... dbname=...\"; "
                           "the .NET form does not work");
}
