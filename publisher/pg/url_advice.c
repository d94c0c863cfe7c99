/* Translates the URLs of other clients. */
#include "pg/url.h"

#include "base/spelling.h"

#include <libpq-fe.h>
#include <string.h>

#define MASK "PASSWORD"

/* The quotes are those of a .env file, which Docker passes on. */
static const char url_form[] =
    "^([\"']?)(?<java>jdbc:|r2dbc:)?(?:postgres(?:ql)?|postgis|pgsql|ecto)(?:\\+\\w+)?://"
    "(?:(?<user>[\\w.%+-]*)(?<password>:[^@/?]*)?@)?(?<place>[][\\w.:,%/-]*)(?:\\?(?<query>.*))?\\1$";

static const char *const sslmodes[] = {"verify-full", "verify-ca", "require", "prefer",
                                       "allow",       "disable",   NULL};
static const char *const schema_names[] = {"schema", "currentSchema", "search_path", NULL};

struct translation {
    bool is_java;
    bool is_prisma_tls; /* there "sslcert" is the authority's certificate, not the client's */
    bool masked;
    GString *query;
    GString *left_out;
    char *schema;
    const char *sslmode;
};

/* libpq's parameter of that name, or of one that is spelt almost so; NULL if there is none. */
static const PQconninfoOption *find_parameter(const PQconninfoOption *known, const char *name)
{
    struct spelling spelling = {.typed = name};
    const PQconninfoOption *nearest = NULL;

    for (; known && known->keyword; known++) {
        spelling_consider(&spelling, known->keyword);
        if (spelling.nearest == known->keyword)
            nearest = known;
    }
    return spelling_is_close(&spelling) ? nearest : NULL;
}

static void append_parameter(GString *query, const char *name, const char *value)
{
    g_string_append_printf(query, "%c%s=%s", query->len ? '&' : '?', name, value);
}

static bool is_plain(const char *value)
{
    return g_regex_match_simple("^[\\w.:,%/+@-]*$", value, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

/* The sslmode that the parameter asks for, or NULL if it is about something else. */
static const char *sslmode_of(const char *name, const char *value, bool is_java)
{
    if (g_str_equal(name, "sslaccept"))
        return g_str_equal(value, "strict") ? "verify-full" : NULL;
    if (!g_str_equal(name, "ssl") && g_ascii_strcasecmp(name, "sslmode") != 0)
        return NULL;
    if (g_ascii_strcasecmp(value, "true") == 0)
        return is_java ? "verify-full" : "require";
    if (g_str_equal(value, "no-verify"))
        return "require";
    for (const char *const *mode = sslmodes; *mode; mode++)
        if (g_ascii_strcasecmp(*mode, value) == 0)
            return *mode;
    return NULL;
}

/* The advice never asks less of TLS than any parameter of the URL did. */
static const char *stricter(const char *one, const char *other)
{
    const char *const *mode = sslmodes;

    while (g_strcmp0(*mode, one) != 0 && g_strcmp0(*mode, other) != 0)
        mode++;
    return *mode;
}

/* Secrecy: nothing is shown that may be the rest of a password with an unescaped "@", "/" or "&" in it. */
static bool translate(struct translation *to, const PQconninfoOption *known, const char *name,
                      const char *value)
{
    const PQconninfoOption *parameter = find_parameter(known, name);
    const char *keyword = parameter ? parameter->keyword : "";
    const char *sslmode = sslmode_of(name, value, to->is_java);

    if (parameter && *parameter->dispchar == '*') {
        append_parameter(to->query, keyword, MASK);
        return to->masked = true;
    }
    if (strchr(name, '@') || (strchr(value, '@') && !g_str_equal(keyword, "user")))
        return false;
    if (sslmode) {
        to->sslmode = stricter(sslmode, to->sslmode);
        return true;
    }
    if (parameter) {
        append_parameter(
            to->query, to->is_prisma_tls && g_str_equal(keyword, "sslcert") ? "sslrootcert" : keyword, value);
        return is_plain(value);
    }
    if (g_strv_contains(schema_names, name) && !to->schema) {
        g_autofree char *first = g_strndup(value, strcspn(value, ","));

        to->schema = g_strdup(*first && spelling_quotable(first) == first ? first : "SCHEMA");
    }
    g_string_append_printf(to->left_out, "%s%s", to->left_out->len ? ", " : "",
                           to->masked ? "..." : spelling_quotable(name));
    return true;
}

static bool translate_query(struct translation *to, const char *query)
{
    g_auto(GStrv) pairs = g_strsplit(query, "&", -1);
    PQconninfoOption *known = PQconninfoParse("", NULL);
    bool understood = true;

    to->is_prisma_tls = strstr(query, "sslaccept=") || strstr(query, "sslidentity=");
    for (char **pair = pairs; understood && *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);

        understood = !parts[0] || (parts[1] && translate(to, known, parts[0], parts[1]));
    }
    if (to->sslmode)
        append_parameter(to->query, "sslmode", to->sslmode);
    PQconninfoFree(known);
    return understood;
}

static char *hint_of(const char *url, const struct translation *to)
{
    GString *hint = g_string_new(NULL);

    g_string_printf(hint, "use \"%s\"%s", url, strstr(url, MASK) ? ", with your password for " MASK : "");
    if (to->left_out->len)
        g_string_append_printf(hint, "; that leaves out what libpq does not know: %s", to->left_out->str);
    if (to->schema)
        g_string_append_printf(hint, "; the schema belongs in database.table, as in \"%s.outbox_messages\"",
                               to->schema);
    return g_string_free(hint, FALSE);
}

static char *part_of(const GMatchInfo *match, const char *name)
{
    char *part = g_match_info_fetch_named(match, name);

    return part ? part : g_strdup("");
}

bool url_advise(const char *url, struct url_advice *advice)
{
    g_autoptr(GRegex) form = g_regex_new(url_form, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(form, url, 0, &match))
        return false;
    g_autofree char *java = part_of(match, "java");
    g_autofree char *user = part_of(match, "user");
    g_autofree char *password = part_of(match, "password");
    g_autofree char *place = part_of(match, "place");
    g_autofree char *given = part_of(match, "query");
    g_autoptr(GString) query = g_string_new(NULL);
    g_autoptr(GString) left_out = g_string_new(NULL);
    struct translation to = {.is_java = *java != '\0', .query = query, .left_out = left_out};
    bool understood = translate_query(&to, given);

    if (understood) {
        advice->url = g_strconcat("postgresql://", user, *password ? ":" MASK : "",
                                  *user || *password ? "@" : "", place, query->str, NULL);
        advice->hint = hint_of(advice->url, &to);
    }
    g_free(to.schema);
    return understood;
}
